//! The shape of a parsed command, with only the distinctions that bear on what it does.

use std::{cell::OnceCell, rc::Rc};

pub type Word = Vec<Part>;

pub enum Part {
    /// Unquoted text, in which globs, braces and `~` are live.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    Command {
        body: Node,
        quoted: bool,
    },
    /// `<(body)`, or `>(body)` when it is `fed`.
    Process {
        body: Node,
        fed: bool,
    },
    Arithmetic(Word),
    Array(Vec<Word>),
}

/// `${name[index] operator argument}`.
#[derive(Default)]
pub struct Parameter {
    pub name: String,
    /// `#` for a length, `!` for an indirection.
    pub prefix: Option<u8>,
    pub index: Word,
    pub operator: &'static str,
    pub argument: Word,
}

pub enum Node {
    Simple(Box<Simple>),
    Sequence(Vec<Node>),
    /// Commands joined by `&&` and `||`.
    Chain(Vec<(Link, Node)>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    Background(Box<Node>),
    /// A branch that may not run.
    Maybe(Box<Node>),
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Node)>,
    },
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: Box<Node>,
    },
    While(Box<Node>),
    /// Words that are expanded and no more, as in `[[ ]]` and `(( ))`.
    Words(Vec<Word>),
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected {
        body: Box<Node>,
        redirects: Vec<Redirect>,
        source: String,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    And,
    Or,
}

#[derive(Default)]
pub struct Simple {
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    pub source: String,
}

pub enum Redirect {
    Read(Word),
    Write {
        target: Word,
        append: bool,
        stdout: bool,
    },
    /// `>&word`: a descriptor, or else a file.
    Duplicate(Word),
    HereString(Word),
    /// Filled in when the parser reaches the end of the line.
    HereDocument(Rc<OnceCell<Word>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxError {
    Malformed,
    TooDeep,
}

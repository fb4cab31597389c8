//! Bash's grammar of commands. It never backtracks, and one counter bounds every kind of nesting.

use super::syntax::{Link, Node, Part, Redirect, Simple, SyntaxError, Word};
use crate::text::excerpt;
use std::{cell::OnceCell, rc::Rc};

pub const MAX_DEPTH: usize = 64;

pub type Parsed<T> = Result<T, SyntaxError>;

pub struct Parser<'a> {
    source: &'a str,
    pub(super) at: usize,
    pub(super) depth: usize,
    pending: Vec<PendingDocument>,
}

struct PendingDocument {
    delimiter: String,
    literal: bool,
    strip_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

/// The commands before the first mistake, which a shell would run, and the mistake.
pub fn parse(source: &str, depth: usize) -> (Node, Option<SyntaxError>) {
    let (mut parser, mut nodes) = (Parser::new(source, depth), Vec::new());
    let mistake = parser.commands(&mut nodes).err();
    (Node::Sequence(nodes), mistake.or((!parser.rest().is_empty()).then_some(SyntaxError::Malformed)))
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a str, depth: usize) -> Self {
        Self { source, at: 0, depth, pending: Vec::new() }
    }

    pub(super) fn rest(&self) -> &'a str {
        self.source.get(self.at..).unwrap_or_default()
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        self.eat(text).then_some(()).ok_or(SyntaxError::Malformed)
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(SyntaxError::TooDeep);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {}
        if self.peek() == Some(b'#') {
            self.take_while(|c| c != '\n');
        }
    }

    pub(super) fn lines(&mut self) -> Parsed<()> {
        self.blanks();
        while self.eat("\n") {
            for document in std::mem::take(&mut self.pending) {
                self.document(document)?;
            }
            self.blanks();
        }
        Ok(())
    }

    fn document(&mut self, document: PendingDocument) -> Parsed<()> {
        let mut text = String::new();
        for whole in self.rest().split_inclusive('\n') {
            self.at += whole.len();
            let line = if document.strip_tabs { whole.trim_start_matches('\t') } else { whole };
            if line.trim_end_matches(['\n', '\r']) == document.delimiter {
                break;
            }
            text += line;
        }
        let body =
            if document.literal { vec![Part::Quoted(text)] } else { Parser::new(&text, self.depth).document_body()? };
        document.body.get_or_init(|| body);
        Ok(())
    }

    /// The next word, if it is short enough to be a reserved one.
    fn upcoming(&self) -> &'a str {
        let rest = self.rest();
        let end = rest.bytes().take(10).position(|byte| b" \t\r\n;&|()<>".contains(&byte));
        rest.get(..end.unwrap_or(rest.len().min(10))).unwrap_or_default()
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.blanks();
        self.upcoming() == word && self.eat(word)
    }

    fn until(&mut self, closer: &str) -> Parsed<Node> {
        let body = self.list()?;
        self.keyword(closer).then_some(body).ok_or(SyntaxError::Malformed)
    }

    pub(super) fn list(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        self.nested(|parser| parser.commands(&mut nodes))?;
        Ok(Node::Sequence(nodes))
    }

    fn commands(&mut self, nodes: &mut Vec<Node>) -> Parsed<()> {
        loop {
            self.lines()?;
            let closer = matches!(self.upcoming(), "then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | "}");
            if closer || matches!(self.peek(), None | Some(b')' | b';')) {
                return Ok(());
            }
            let chain = self.chain()?;
            nodes.push(if self.eat("&") { Node::Background(Box::new(chain)) } else { chain });
            if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
                self.eat(";");
            }
        }
    }

    fn chain(&mut self) -> Parsed<Node> {
        let mut links = vec![(Link::And, self.pipeline()?)];
        while let Some(link) = self.eat("&&").then_some(Link::And).or_else(|| self.eat("||").then_some(Link::Or)) {
            self.lines()?;
            links.push((link, self.pipeline()?));
        }
        Ok(Node::Chain(links))
    }

    fn pipeline(&mut self) -> Parsed<Node> {
        while self.keyword("!") || self.time_keyword() {}
        let mut stages = vec![self.command()?];
        while !self.rest().starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.lines()?;
            stages.push(self.command()?);
        }
        Ok(if stages.len() == 1 { stages.remove(0) } else { Node::Pipeline(stages) })
    }

    /// `time` with options is left to be read as the program of that name.
    fn time_keyword(&mut self) -> bool {
        self.rest().strip_prefix("time ").is_some_and(|rest| !rest.starts_with('-')) && self.eat("time ")
    }

    fn command(&mut self) -> Parsed<Node> {
        self.keyword("coproc");
        self.blanks();
        let start = self.rest();
        let Some(body) = self.compound()? else { return self.simple() };
        let mut redirects = Vec::new();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        if redirects.is_empty() {
            return Ok(body);
        }
        Ok(Node::Redirected { body: Box::new(body), redirects, source: self.since(start) })
    }

    fn since(&self, start: &str) -> String {
        excerpt(start.get(..start.len() - self.rest().len()).unwrap_or_default().trim_end())
    }

    fn compound(&mut self) -> Parsed<Option<Node>> {
        if let Some(sum) = self.arithmetic()? {
            return Ok(Some(Node::Words(vec![sum])));
        }
        if self.eat("(") {
            return Ok(Some(Node::Subshell(Box::new(self.parenthesised()?))));
        }
        let word = self.upcoming();
        let read: fn(&mut Self) -> Parsed<Node> = match word {
            "{" => |parser| parser.until("}"),
            "if" => Self::conditional,
            "while" | "until" => {
                |parser| Ok(Node::While(Box::new(Node::Sequence(vec![parser.until("do")?, parser.until("done")?]))))
            }
            "for" | "select" => Self::for_loop,
            "case" => Self::case,
            "[[" => Self::test,
            "function" => |parser| {
                parser.blanks();
                let name = parser.take_while(|c| !c.is_whitespace() && c != '(');
                parser.empty_parentheses();
                parser.function(name)
            },
            _ => return Ok(None),
        };
        self.eat(word);
        read(self).map(Some)
    }

    pub(super) fn parenthesised(&mut self) -> Parsed<Node> {
        let body = self.list()?;
        self.expect(")").map(|()| body)
    }

    /// The body of `$(...)`, whose lines do not end a line outside it.
    pub(super) fn substitution(&mut self) -> Parsed<Node> {
        let outer = std::mem::take(&mut self.pending);
        let body = self.parenthesised();
        let inner = std::mem::replace(&mut self.pending, outer);
        self.pending.extend(inner);
        body
    }

    fn conditional(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        while nodes.is_empty() || self.keyword("elif") {
            nodes.push(self.until("then")?);
            nodes.push(Node::Maybe(Box::new(self.list()?)));
        }
        self.keyword("else");
        nodes.push(Node::Maybe(Box::new(self.until("fi")?)));
        Ok(Node::Sequence(nodes))
    }

    fn for_loop(&mut self) -> Parsed<Node> {
        self.blanks();
        let (name, words) = if let Some(header) = self.arithmetic()? {
            let name = match header.first() {
                Some(Part::Quoted(text)) => text.split('=').next().unwrap_or_default().trim().to_owned(),
                _ => String::new(),
            };
            (name, Some(vec![vec![Part::Arithmetic(header)]]))
        } else {
            let name = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_').to_owned();
            self.lines()?;
            (name, if self.keyword("in") { Some(self.words()?) } else { None })
        };
        self.blanks();
        self.eat(";");
        self.lines()?;
        let closer = if self.keyword("do") { "done" } else { self.expect("{").map(|()| "}")? };
        Ok(Node::For { name, words, body: Box::new(self.until(closer)?) })
    }

    fn words(&mut self) -> Parsed<Vec<Word>> {
        std::iter::from_fn(|| self.next_word().transpose()).collect()
    }

    fn next_word(&mut self) -> Parsed<Option<Word>> {
        self.blanks();
        self.word()
    }

    fn needed_word(&mut self) -> Parsed<Word> {
        self.next_word()?.ok_or(SyntaxError::Malformed)
    }

    fn case(&mut self) -> Parsed<Node> {
        let (subject, mut arms) = (self.needed_word()?, Vec::new());
        self.lines()?;
        self.expect("in")?;
        self.lines()?;
        while !self.keyword("esac") {
            self.eat("(");
            let mut patterns = self.words()?;
            while self.eat("|") {
                patterns.extend(self.words()?);
            }
            self.expect(")")?;
            arms.push((patterns, self.list()?));
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
            self.lines()?;
        }
        Ok(Node::Case { subject, arms })
    }

    fn test(&mut self) -> Parsed<Node> {
        let mut words = Vec::new();
        while !self.keyword("]]") {
            match self.word()? {
                Some(word) => words.push(word),
                None if self.peek().is_some() => self.at += 1,
                None => return Err(SyntaxError::Malformed),
            }
        }
        Ok(Node::Words(words))
    }

    fn empty_parentheses(&mut self) -> bool {
        self.blanks();
        let rest = self.rest();
        let after = rest.strip_prefix('(').and_then(|inside| inside.trim_start_matches(' ').strip_prefix(')'));
        after.inspect(|after| self.at += rest.len() - after.len()).is_some()
    }

    fn function(&mut self, name: &str) -> Parsed<Node> {
        self.lines()?;
        Ok(Node::Function { name: name.to_owned(), body: Rc::new(self.nested(Self::command)?) })
    }

    fn simple(&mut self) -> Parsed<Node> {
        let (start, mut simple) = (self.rest(), Simple::default());
        loop {
            if let Some(redirect) = self.redirect()? {
                simple.redirects.push(redirect);
                continue;
            }
            let Some(word) = self.word()? else { break };
            match &word[..] {
                [Part::Bare(text), ..] if simple.words.is_empty() && assignment(text).is_some() => {
                    simple.assignments.push(word);
                }
                [Part::Bare(name)] if simple.words.is_empty() && self.empty_parentheses() => {
                    return self.function(name);
                }
                _ => simple.words.push(word),
            }
        }
        if start.len() == self.rest().len() || self.peek() == Some(b'(') {
            return Err(SyntaxError::Malformed);
        }
        simple.source = self.since(start);
        Ok(Node::Simple(Box::new(simple)))
    }

    fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        const OPERATORS: [&str; 12] = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        self.blanks();
        let rest = self.rest();
        let named =
            rest.strip_prefix('{').and_then(|it| it.trim_start_matches(char::is_alphanumeric).strip_prefix('}'));
        let after = named.unwrap_or_else(|| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        if !after.starts_with(['<', '>', '&']) || after.starts_with("<(") || after.starts_with(">(") {
            return Ok(None);
        }
        let Some(operator) = OPERATORS.into_iter().find(|operator| after.starts_with(operator)) else {
            return Ok(None);
        };
        let descriptor = &rest[..rest.len() - after.len()];
        self.at += descriptor.len() + operator.len();
        let target = self.needed_word()?;
        Ok(Some(match operator {
            "<<<" => Redirect::HereString(target),
            "<<" | "<<-" => self.await_document(&target, operator == "<<-")?,
            "<" => Redirect::Read(target),
            "<&" | ">&" => Redirect::Duplicate(target),
            _ => Redirect::Write { target, append: operator.ends_with(">>"), stdout: matches!(descriptor, "" | "1") },
        }))
    }

    fn await_document(&mut self, word: &Word, strip_tabs: bool) -> Parsed<Redirect> {
        let text = |part: &Part| match part {
            Part::Bare(text) | Part::Quoted(text) => Ok(text.clone()),
            _ => Err(SyntaxError::Malformed),
        };
        let delimiter = word.iter().map(text).collect::<Parsed<String>>()?;
        let (literal, body) = (word.iter().any(|part| matches!(part, Part::Quoted(_))), Rc::default());
        self.pending.push(PendingDocument { delimiter, literal, strip_tabs, body: Rc::clone(&body) });
        Ok(Redirect::HereDocument(body))
    }
}

/// The name and value of `name=value`, and whether it adds to the old value.
pub fn assignment(text: &str) -> Option<(&str, &str, bool)> {
    let (left, value) = text.split_once('=')?;
    let name = left.split(['[', '+']).next()?;
    let valid =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    valid.then_some((name, value, name.len() < left.len()))
}

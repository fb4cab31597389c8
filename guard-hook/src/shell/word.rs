//! Bash's grammar of words: quotes, parameters and substitutions.

use super::{
    parse::{Parsed, Parser, assignment},
    syntax::{Parameter, Part, SyntaxError, Word},
};
use crate::text::unescaped;

/// How far ahead `((` looks for its `))`. Past that it is read as two subshells.
const LONGEST_SUM: usize = 512;

const OPERATORS: [&str; 19] =
    [":-", ":=", ":+", ":?", "-", "=", "+", "?", "##", "#", "%%", "%", "//", "/", ":", "^^", "^", ",,", ","];

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        let (start, mut word) = (self.at, Word::new());
        loop {
            self.unquoted(&mut word, " \t\r\n;&|()<>")?;
            let fed = self.peek() == Some(b'>');
            if self.eat("<(") || self.eat(">(") {
                word.push(Part::Process { body: self.substitution()?, fed });
                continue;
            }
            let Some(Part::Bare(text)) = word.last().filter(|_| self.peek() == Some(b'(')) else { break };
            if word.len() == 1 && assignment(text).is_some_and(|(_, value, _)| value.is_empty()) {
                word.push(self.nested(Self::array)?);
            } else if text.ends_with(['!', '@', '*', '+', '?']) && !self.rest().starts_with("()") {
                self.extended_glob(&mut word)?;
            } else {
                break;
            }
        }
        Ok((self.at > start).then_some(word))
    }

    fn array(&mut self) -> Parsed<Part> {
        let mut elements = Vec::new();
        self.expect("(")?;
        self.lines()?;
        while let Some(element) = self.word()? {
            elements.push(element);
            self.lines()?;
        }
        self.expect(")").map(|()| Part::Array(elements))
    }

    /// `!(a|b)` and its kin are read as `*`, which matches no less.
    fn extended_glob(&mut self, word: &mut Word) -> Parsed<()> {
        if let Some(Part::Bare(text)) = word.last_mut() {
            text.pop();
            text.push('*');
        }
        let mut inside = Word::new();
        self.expect("(")?;
        self.unquoted(&mut inside, ")")?;
        if !inside.iter().all(|part| matches!(part, Part::Bare(_) | Part::Quoted(_))) {
            // A parameter with no name has its argument judged, and its value is unknown.
            let parameter = Box::new(Parameter { argument: inside, ..Parameter::default() });
            word.push(Part::Parameter { parameter, quoted: true });
        }
        self.expect(")")
    }

    fn unquoted(&mut self, word: &mut Word, ends: &str) -> Parsed<()> {
        loop {
            let text = self.take_while(|c| !matches!(c, '\\' | '\'' | '"' | '$' | '`') && !ends.contains(c));
            if !text.is_empty() {
                word.push(Part::Bare(text.to_owned()));
            }
            if self.eat("\\\n") {
                continue;
            } else if self.eat("\\") {
                word.push(Part::Quoted(self.next_char().unwrap_or('\\').into()));
            } else if self.eat("'") {
                word.push(Part::Quoted(self.take_while(|c| c != '\'').to_owned()));
                self.expect("'")?;
            } else if self.eat("$'") {
                word.push(Part::Quoted(unescaped(&self.escaped_until('\'', "")?)));
            } else if self.eat("\"") || self.eat("$\"") {
                self.interpolated(word, Some('"'))?;
                self.expect("\"")?;
            } else if matches!(self.peek(), Some(b'$' | b'`')) {
                word.push(self.expansion(false)?);
            } else {
                return Ok(());
            }
        }
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    /// The text up to an unescaped `end`, less the backslashes before the characters in `freed`.
    fn escaped_until(&mut self, end: char, freed: &str) -> Parsed<String> {
        let mut text = String::new();
        loop {
            match self.next_char().ok_or(SyntaxError::Malformed)? {
                c if c == end => return Ok(text),
                '\\' => {
                    let c = self.next_char().ok_or(SyntaxError::Malformed)?;
                    text.extend((!freed.contains(c)).then_some('\\').into_iter().chain([c]));
                }
                c => text.push(c),
            }
        }
    }

    pub(super) fn document_body(mut self) -> Parsed<Word> {
        let mut word = Word::new();
        self.interpolated(&mut word, None).map(|()| word)
    }

    /// Text as between double quotes.
    fn interpolated(&mut self, word: &mut Word, end: Option<char>) -> Parsed<()> {
        let (mut text, parts_before) = (String::new(), word.len());
        loop {
            text += self.take_while(|c| !matches!(c, '\\' | '$' | '`') && Some(c) != end);
            if self.eat("\\") {
                match self.next_char() {
                    Some('\n') => {}
                    Some(c) if matches!(c, '\\' | '$' | '`') || Some(c) == end => text.push(c),
                    other => text.extend(['\\'].into_iter().chain(other)),
                }
                continue;
            }
            let more = matches!(self.peek(), Some(b'$' | b'`'));
            if !text.is_empty() || (!more && word.len() == parts_before) {
                word.push(Part::Quoted(std::mem::take(&mut text)));
            }
            if !more {
                return Ok(());
            }
            word.push(self.expansion(true)?);
        }
    }

    fn expansion(&mut self, quoted: bool) -> Parsed<Part> {
        if self.eat("`") {
            let text = self.escaped_until('`', if quoted { "`$\\\"" } else { "`$\\" })?;
            let mut inner = Parser::new(&text, self.depth);
            let body = inner.list()?;
            return inner.rest().is_empty().then_some(Part::Command { body, quoted }).ok_or(SyntaxError::Malformed);
        }
        self.expect("$")?;
        if let Some(sum) = self.arithmetic()? {
            return Ok(Part::Arithmetic(sum));
        }
        if self.eat("(") {
            return Ok(Part::Command { body: self.substitution()?, quoted });
        }
        if self.eat("{ ") || self.eat("{|") {
            let body = self.list()?;
            return self.expect("}").map(|()| Part::Command { body, quoted });
        }
        let parameter = if self.eat("{") {
            self.nested(|parser| parser.braced(quoted))?
        } else {
            Parameter { name: self.name(false), ..Parameter::default() }
        };
        if parameter.name.is_empty() && parameter.argument.is_empty() && parameter.index.is_empty() {
            return Ok(Part::Quoted("$".into()));
        }
        Ok(Part::Parameter { parameter: Box::new(parameter), quoted })
    }

    fn name(&mut self, braced: bool) -> String {
        match self.peek() {
            Some(byte) if b"@*#?$!-".contains(&byte) || (byte.is_ascii_digit() && !braced) => {
                self.at += 1;
                char::from(byte).into()
            }
            _ => self.take_while(|c| c.is_ascii_alphanumeric() || c == '_').to_owned(),
        }
    }

    fn braced(&mut self, quoted: bool) -> Parsed<Parameter> {
        let prefix = self.peek().filter(|byte| b"#!".contains(byte) && !self.rest()[1..].starts_with('}'));
        self.at += usize::from(prefix.is_some());
        let mut parameter = Parameter { prefix, name: self.name(true), ..Parameter::default() };
        if self.eat("[") {
            self.unquoted(&mut parameter.index, "]")?;
            self.expect("]")?;
        }
        parameter.operator = OPERATORS.into_iter().find(|operator| self.eat(operator)).unwrap_or_default();
        // Between double quotes, the single quotes of a default value are plain text and hide no substitution.
        if quoted && parameter.operator.ends_with(['-', '=', '+', '?']) && !self.rest().starts_with('"') {
            self.interpolated(&mut parameter.argument, Some('}'))?;
        } else {
            self.unquoted(&mut parameter.argument, "}")?;
        }
        self.expect("}").map(|()| parameter)
    }

    /// `((...))`, unless the parentheses close apart, as those of subshells do.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest().strip_prefix("((") else { return Ok(None) };
        let mut open = 1;
        let end = inside.bytes().take(LONGEST_SUM).position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        let Some(end) = end.filter(|&end| inside[end..].starts_with("))")) else { return Ok(None) };
        self.at += end + 4;
        self.nested(|parser| Parser::new(&inside[..end], parser.depth).document_body()).map(Some)
    }
}

//! Reads a shell script far enough to tell which commands it names, and with which words.

use std::iter::Peekable;
use std::str::Chars;

/// Deeper substitutions are not read, and count as unknown.
const DEEPEST: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(in crate::tools) struct Word {
    pub text: String,
    /// The shell will turn it into something else.
    pub expands: bool,
}

#[derive(Debug, Default)]
pub(in crate::tools) struct Script {
    /// The words of each simple command, those in substitutions included.
    pub commands: Vec<Vec<Word>>,
    pub redirects: bool,
    /// It has something that is not followed here, such as a here-document or an unclosed quote.
    pub is_unclear: bool,
}

type Source<'a> = Peekable<Chars<'a>>;

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut script = Self::default();
        script.read(&mut text.chars().peekable(), None, 0);
        script
    }

    /// Reads commands up to `closer`, or to the end.
    fn read(&mut self, source: &mut Source, closer: Option<char>, depth: usize) {
        if depth > DEEPEST {
            self.is_unclear = true;
            return source.for_each(drop);
        }
        let (mut words, mut word, mut is_target) = (Vec::new(), None::<Word>, false);
        loop {
            let next = source.next();
            let ends_command = next.is_none_or(|c| Some(c) == closer || ";&|\n()".contains(c));
            if ends_command || next.is_some_and(|c| " \t<>".contains(c)) {
                let is_descriptor = |word: &Word| {
                    matches!(next, Some('<' | '>')) && word.text.bytes().all(|b| b.is_ascii_digit())
                };
                words.extend(
                    word.take()
                        .filter(|word| !std::mem::take(&mut is_target) && !is_descriptor(word)),
                );
            }
            match next {
                Some('&') if source.next_if_eq(&'>').is_some() => {
                    (self.redirects, is_target) = (true, true)
                }
                _ if ends_command => {
                    self.commands.extend((!words.is_empty()).then(|| std::mem::take(&mut words)));
                    is_target = false;
                    match next {
                        None => return self.is_unclear |= closer.is_some(),
                        Some(c) if Some(c) == closer => return,
                        Some('(') => self.read(source, Some(')'), depth + 1),
                        Some(c) => self.is_unclear |= c == ')',
                    }
                }
                Some('<') if source.peek() == Some(&'<') => self.is_unclear = true,
                Some('<' | '>') => {
                    source.next_if(|c| matches!(c, '&' | '|'));
                    (self.redirects, is_target) = (true, true);
                }
                Some('#') if word.is_none() => while source.next_if(|c| *c != '\n').is_some() {},
                Some('\\') if source.next_if_eq(&'\n').is_some() => {}
                Some(' ' | '\t') | None => {}
                Some(c) => self.read_into(word.get_or_insert_default(), c, source, depth),
            }
        }
    }

    fn read_into(&mut self, word: &mut Word, c: char, source: &mut Source, depth: usize) {
        match c {
            '\\' => word.text.extend(source.next()),
            '\'' | '"' => loop {
                match source.next() {
                    None => return self.is_unclear = true,
                    Some(inner) if inner == c => return,
                    Some('\\') if c == '"' => {
                        let escaped = source.next_if(|c| "$`\"\\\n".contains(*c));
                        word.text.extend(escaped.or(Some('\\')).filter(|c| *c != '\n'));
                    }
                    Some(inner @ ('$' | '`')) if c == '"' => {
                        self.read_expansion(word, inner, source, depth)
                    }
                    Some(inner) => word.text.push(inner),
                }
            },
            '$' | '`' => {
                // `$'…'` has escapes of its own.
                self.is_unclear |= c == '$' && source.peek() == Some(&'\'');
                self.read_expansion(word, c, source, depth);
            }
            _ => {
                word.expands |= "*?[{".contains(c);
                word.text.push(c);
            }
        }
    }

    fn read_expansion(&mut self, word: &mut Word, c: char, source: &mut Source, depth: usize) {
        word.expands = true;
        word.text.push(c);
        if c == '`' {
            // Backslashes nest these, in a way that is not followed here.
            self.is_unclear |= source.clone().take_while(|c| *c != '`').any(|c| c == '\\');
            self.read(source, Some('`'), depth + 1);
        } else if source.next_if_eq(&'(').is_some() {
            self.read(source, Some(')'), depth + 1);
        } else if source.peek() == Some(&'{') {
            // Anything more than a name may run code, as `${x@P}` does.
            let mut name = source.clone().skip(1).take_while(|c| *c != '}');
            self.is_unclear |= !name.all(|c| c.is_ascii_alphanumeric() || c == '_');
        }
    }
}

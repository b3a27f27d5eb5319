//! Which commands a shell script names, and with which words, from tree-sitter's bash grammar.
//!
//! That grammar is made for editors, and reads a few corners differently from bash. So the tree is
//! checked against the text: only blanks may lie between tokens, and no token may hide an operator.
//! A script that fails a check is *unclear*, and the rules treat it as able to do anything.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

/// A deeper syntax tree is not read.
const MAX_DEPTH: usize = 200;
/// A backslash before a line break, which bash removes.
const CONTINUATION: &str = "\\\n";
/// The nodes and tokens that only say in which order commands run.
const CONTROL_FLOW: &str = "program list pipeline subshell compound_statement negated_command \
    redirected_statement if_statement elif_clause else_clause while_statement do_group \
    command_substitution process_substitution \
    ; & && || | |& ! ( ) { } $( ` <( >( if then elif else fi while until do done";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(in crate::tools) struct Word {
    /// Without its quotes and escapes.
    pub text: String,
    /// The shell will turn it into something else.
    pub expands: bool,
}

#[derive(Debug, Default)]
pub(in crate::tools) struct Script {
    /// The words of each simple command, those in substitutions included. A redirection that
    /// stands alone is a command with no words.
    pub commands: Vec<Vec<Word>>,
    pub redirects: bool,
    /// The shell itself may write a file or set a variable, as in `> file` or a `for` loop.
    pub has_side_effects: bool,
    /// It has something that is not followed here, such as a here-document or an unclosed quote.
    pub is_unclear: bool,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let Some(tree) = syntax_tree(source) else {
            return Self { is_unclear: true, ..Self::default() };
        };
        let mut walker = TreeWalker { source, position: 0, script: Self::default() };
        walker.statement(tree.root_node(), 0);
        walker.skip_blanks(source.len());
        // Bash joins the lines first, so this could be the start of a substitution.
        walker.require(!source.contains("$\\\n"));
        walker.script
    }
}

/// `None` if `source` has a syntax error.
fn syntax_tree(source: &str) -> Option<Tree> {
    // The grammar takes `\r` and an escaped space for blanks, which bash does not, and its scanner
    // indexes a C table with any code point. It is given a dot for each such byte.
    let mut is_escaped = false;
    let masked: Vec<u8> = (source.bytes())
        .map(|byte| {
            let is_blank = !is_escaped && matches!(byte, b' ' | b'\t');
            is_escaped = !is_escaped && byte == b'\\';
            if is_blank || byte == b'\n' || byte.is_ascii_graphic() { byte } else { b'.' }
        })
        .collect();
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // Recovering from errors can take very long.
    let mut stop_at_error = |state: &ParseState| {
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut stop_at_error);
    let mut read = |offset: usize, _| masked.get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options))?;
    let has_error = tree.root_node().has_error();
    (!has_error).then_some(tree)
}

/// Walks a syntax tree in the order of its text.
struct TreeWalker<'a> {
    source: &'a str,
    /// The end of the last token that was read.
    position: usize,
    script: Script,
}

impl<'a> TreeWalker<'a> {
    fn require(&mut self, condition: bool) {
        self.script.is_unclear |= !condition;
    }

    fn slice(&mut self, start: usize, end: usize) -> &'a str {
        let text = self.source.get(start..end);
        self.require(text.is_some());
        text.unwrap_or_default()
    }

    /// Moves on to `end`, and returns the blanks and line breaks on the way.
    fn skip_blanks(&mut self, end: usize) -> String {
        let blanks = self.slice(self.position, end).replace(CONTINUATION, "");
        self.require(blanks.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'\n')));
        self.position = end;
        blanks
    }

    /// Moves past `node`, and returns its text.
    fn take(&mut self, node: Node) -> &'a str {
        self.skip_blanks(node.start_byte());
        self.position = node.end_byte();
        self.slice(node.start_byte(), node.end_byte())
    }

    fn statement(&mut self, node: Node, depth: usize) {
        if depth > MAX_DEPTH || self.script.is_unclear {
            return self.require(false);
        }
        match node.kind() {
            "comment" => self.comment(node),
            "command"
            | "declaration_command"
            | "unset_command"
            | "variable_assignment"
            | "variable_assignments" => self.command(node, depth),
            // Unlike `[[`, the program `[` has no syntax of its own.
            "test_command" if node.child(0).is_some_and(|first| first.kind() == "[") => {
                self.command(node, depth);
            }
            "heredoc_redirect" | "herestring_redirect" => self.require(false),
            "word" | "string" | "raw_string" | "ansi_c_string" | "concatenation" | "expansion" => {
                self.skip_blanks(node.start_byte());
                self.add_words(node, &mut Vec::new(), depth);
            }
            _ => self.compound(node, depth),
        }
    }

    /// Reads a token or a node that is not a simple command.
    fn compound(&mut self, node: Node, depth: usize) {
        let kind = node.kind();
        self.script.has_side_effects |= !CONTROL_FLOW.split(' ').any(|known| known == kind);
        if node.child_count() == 0 {
            let text = self.take(node);
            self.require(text.trim() == kind || !has_substitution(text));
            self.require(node.is_named() || text.trim() == kind);
            return;
        }
        let text = self.slice(node.start_byte(), node.end_byte()).trim_start();
        if kind == "command_substitution" && !text.starts_with("$(") {
            // Bash ends it at the next backtick, even a quoted one, and backslashes nest it.
            self.require(text.starts_with('`') && text.matches('`').count() == 2);
            self.require(!text.contains('\\'));
        }
        let earlier_commands = self.script.commands.len();
        for child in children(node) {
            if child.kind() != "file_redirect" {
                self.statement(child, depth + 1);
                continue;
            }
            if self.script.commands.len() == earlier_commands {
                self.skip_blanks(child.start_byte());
                self.script.commands.push(Vec::new());
            }
            let command = self.script.commands.len() - 1;
            let arguments = self.redirection(child, depth + 1);
            self.script.commands[command].extend(arguments);
        }
    }

    fn comment(&mut self, node: Node) {
        let follows_blank = !self.skip_blanks(node.start_byte()).is_empty();
        let before = self.slice(0, node.start_byte());
        self.require(follows_blank || before.trim().is_empty());
        self.take(node);
    }

    fn command(&mut self, node: Node, depth: usize) {
        self.skip_blanks(node.start_byte());
        let mut words = Vec::new();
        self.add_words(node, &mut words, depth);
        self.script.commands.push(words);
    }

    /// Returns the words after the target, as in `git >/dev/null push`. They are the command's.
    fn redirection(&mut self, node: Node, depth: usize) -> Vec<Word> {
        self.script.redirects = true;
        let blanks = self.skip_blanks(node.start_byte());
        self.require(!blanks.contains('\n'));
        // What touches the operator may be its descriptor: `0<file`, or `{name}<file`.
        let before = self.slice(0, node.start_byte());
        let touching = before.rsplit([' ', '\t', '\n', ';', '&', '|', '(']).next();
        let touching = touching.unwrap_or_default();
        if !touching.is_empty() {
            let is_numbered = node.child(0).is_some_and(|first| first.is_named());
            self.require(!is_numbered && !touching.ends_with('}') && !is_number(touching));
        }
        let (mut operator, mut words) = (None, Vec::new());
        for child in children(node) {
            if operator.is_some() {
                self.add_words(child, &mut words, depth + 1);
            } else if child.kind() == "file_descriptor" {
                let descriptor = self.take(child);
                self.require(is_number(descriptor));
            } else {
                operator = Some(self.take(child));
            }
        }
        let operator = operator.unwrap_or_default();
        if !operator.ends_with('-') && !words.is_empty() {
            self.script.has_side_effects |= !only_reads_or_discards(operator, &words.remove(0));
        }
        words
    }

    /// Adds the pieces of `node` to `words`. Pieces with no blank between them are one word.
    fn add_words(&mut self, node: Node, words: &mut Vec<Word>, depth: usize) {
        if depth > MAX_DEPTH {
            return self.require(false);
        }
        let kind = node.kind();
        let is_one_piece = node.child_count() == 0 || kind == "string" || is_expansion(kind);
        match kind {
            "comment" => self.comment(node),
            "file_redirect" => words.extend(self.redirection(node, depth)),
            _ if is_one_piece => {
                let blanks = self.skip_blanks(node.start_byte());
                self.require(!blanks.contains('\n'));
                let piece = self.piece(node, depth);
                match words.last_mut() {
                    Some(word) if blanks.is_empty() => {
                        word.text += &piece.text;
                        word.expands |= piece.expands;
                    }
                    _ => words.push(piece),
                }
            }
            _ => {
                for child in children(node) {
                    self.add_words(child, words, depth + 1);
                }
            }
        }
    }

    fn piece(&mut self, node: Node, depth: usize) -> Word {
        match node.kind() {
            "string" => self.double_quoted(node, depth),
            "raw_string" => {
                self.take(node);
                let text = self.slice(node.start_byte() + 1, node.end_byte() - 1);
                self.require(!text.contains('\''));
                Word { text: text.to_owned(), expands: false }
            }
            kind if is_expansion(kind) => self.expansion(node, depth),
            _ => {
                let text = self.take(node);
                self.unquoted(text)
            }
        }
    }

    fn unquoted(&mut self, text: &str) -> Word {
        let (mut word, mut chars) = (Word::default(), text.chars());
        while let Some(c) = chars.next() {
            if c == '\\' {
                let escaped = chars.next();
                self.require(escaped.is_some());
                word.text.extend(escaped.filter(|c| *c != '\n'));
            } else {
                self.require(!" \t\n;&|<>()'\"`".contains(c));
                word.expands |= "$*?[{".contains(c);
                word.text.push(c);
            }
        }
        // A `$` that the grammar left alone may still begin something for bash.
        let next = self.source.as_bytes().get(self.position);
        self.require(!text.ends_with('$') || !matches!(next, Some(b'{' | b'[' | b'\'')));
        self.require(!text.contains("${") && !text.contains("$["));
        word
    }

    fn double_quoted(&mut self, node: Node, depth: usize) -> Word {
        let mut word = Word::default();
        self.position = node.start_byte() + 1;
        for child in children(node).into_iter().filter(|child| is_expansion(child.kind())) {
            // The grammar may count blanks before an expansion as part of it.
            let text = self.slice(child.start_byte(), child.end_byte());
            self.quoted_text(child.end_byte() - text.trim_start().len(), &mut word);
            self.position = child.start_byte();
            word.text += &self.expansion(child, depth + 1).text;
            word.expands = true;
        }
        self.quoted_text(node.end_byte() - 1, &mut word);
        self.position = node.end_byte();
        word
    }

    /// Adds the text up to `end`, which is inside double quotes and has no expansion.
    fn quoted_text(&mut self, end: usize, word: &mut Word) {
        let mut chars = self.slice(self.position, end).chars().peekable();
        while let Some(c) = chars.next() {
            if c == '\\' {
                let escaped = chars.next_if(|c| "$`\"\\\n".contains(*c));
                word.text.extend(escaped.or(Some('\\')).filter(|c| *c != '\n'));
            } else {
                let opens = c == '$' && chars.peek().is_some_and(|next| "({[".contains(*next));
                self.require(!opens && c != '`' && c != '"');
                word.expands |= c == '$';
                word.text.push(c);
            }
        }
    }

    fn expansion(&mut self, node: Node, depth: usize) -> Word {
        let text = self.slice(node.start_byte(), node.end_byte()).trim_start();
        if matches!(node.kind(), "simple_expansion" | "expansion") {
            self.take(node);
            // Anything more than a name may run code, as `${x@P}` does.
            let name = text.trim_start_matches(['$', '{']).trim_end_matches('}');
            let is_special = name.len() == 1 && "*@#?!-".contains(name);
            self.require(is_special || name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
        } else {
            self.compound(node, depth + 1);
        }
        Word { text: text.to_owned(), expands: true }
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn is_expansion(kind: &str) -> bool {
    kind == "array" || kind.ends_with("expansion") || kind.ends_with("substitution")
}

fn has_substitution(text: &str) -> bool {
    ["$(", "${", "`", "<(", ">("].iter().any(|opening| text.contains(opening))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a redirection reads a file, joins two streams or throws output away.
fn only_reads_or_discards(operator: &str, target: &Word) -> bool {
    match operator {
        _ if target.expands => false,
        ">&" | "<&" => is_number(&target.text) || target.text == "-",
        // Bash opens a connection for `/dev/tcp/…` and `/dev/udp/…`.
        "<" => !target.text.starts_with("/dev/") || target.text == "/dev/null",
        _ => target.text == "/dev/null",
    }
}

//! Bounds the depth of a rule's syntax tree before it is built.
//!
//! The parser limits brackets only. A long `a + a + ...`, `a.b.c...` or chain of conditionals is a tree just as deep.

/// The text between one pair of brackets. Commas, `&&` and `||` split it into operands that sit side by side.
#[derive(Default)]
struct Level {
    conditionals: usize,
    deepest_operand: usize,
    /// Of the current operand.
    operators: usize,
    deepest_bracket: usize,
}

impl Level {
    fn end_operand(&mut self) {
        self.deepest_operand = self.deepest_operand.max(self.operators + self.deepest_bracket);
        (self.operators, self.deepest_bracket) = (0, 0);
    }

    fn depth(mut self) -> usize {
        self.end_operand();
        self.conditionals + self.deepest_operand + 2
    }

    fn close(&mut self, outer: Level) {
        let inner = std::mem::replace(self, outer).depth();
        self.deepest_bracket = self.deepest_bracket.max(inner);
    }
}

pub(super) fn tree_depth(source: &str) -> usize {
    let (mut level, mut enclosing) = (Level::default(), Vec::new());
    let mut rest = source.as_bytes();
    while let [first, after @ ..] = rest {
        let is_word = |b: &&u8| b.is_ascii_alphanumeric() || **b == b'_';
        let (word, after_word) = rest.split_at(rest.iter().take_while(is_word).count());
        if let [b'"' | b'\'' | b'`', ..] = after_word {
            level.operators += usize::from(!word.is_empty());
            rest = after_string(after_word, word.len() <= 2 && word.iter().any(|b| b"rR".contains(b)));
        } else if !word.is_empty() {
            // A number needs no space before the operator.
            level.operators += usize::from(word == b"in" || first.is_ascii_digit() && word.ends_with(b"in"));
            rest = after_word;
        } else if rest.starts_with(b"//") {
            rest = rest.split_at(rest.iter().take_while(|&&b| b != b'\n').count()).1;
        } else {
            match first {
                b'(' | b'[' | b'{' => {
                    level.operators += usize::from(*first != b'(');
                    enclosing.push(std::mem::take(&mut level));
                }
                b')' | b']' | b'}' => level.close(enclosing.pop().unwrap_or_default()),
                b',' | b'&' | b'|' => level.end_operand(),
                b'?' if !matches!(source.as_bytes().get(..source.len() - rest.len()), Some([.., b'.' | b'['])) => {
                    level.conditionals += 1
                }
                b'.' | b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'=' | b'!' => level.operators += 1,
                _ => {}
            }
            rest = after;
        }
    }
    while let Some(outer) = enclosing.pop() {
        level.close(outer);
    }
    level.depth()
}

fn after_string(text: &[u8], raw: bool) -> &[u8] {
    let triple = text.starts_with(b"'''") || text.starts_with(b"\"\"\"");
    let (quote, mut rest) = text.split_at(if triple { 3 } else { 1 });
    while let [first, after @ ..] = rest {
        if let Some(after) = rest.strip_prefix(quote) {
            return after;
        }
        rest = if *first == b'\\' && !raw { after.get(1..).unwrap_or_default() } else { after };
    }
    rest
}

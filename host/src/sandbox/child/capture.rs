//! Keeping a stream's start and end, whatever its length.

use std::collections::VecDeque;

/// A command says what it does at the start, and how it went at the end.
#[derive(Debug)]
pub struct Capture {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Capture {
    pub fn new(cap: u64) -> Self {
        let half = usize::try_from(cap / 2).unwrap_or(usize::MAX);
        Self { half, head: Vec::new(), tail: VecDeque::new(), left_out: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    pub fn is_truncated(&self) -> bool {
        self.left_out > 0
    }

    pub fn into_text(mut self) -> String {
        if self.is_truncated() {
            self.head.extend(format!("\n[… {} bytes left out …]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_middle_is_lost() {
        let text = |pieces: &[&str]| {
            let mut capture = Capture::new(6);
            pieces.iter().for_each(|piece| capture.push(piece.as_bytes()));
            capture.into_text()
        };
        assert_eq!(text(&["ab", "é", "cd"]), "abécd");
        assert_eq!(text(&["a", "bcdefgh", "ij"]), "abc\n[… 4 bytes left out …]\nhij");
    }
}

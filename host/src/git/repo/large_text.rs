//! Compares and merges texts of any length in little more memory than they take themselves.
//!
//! libgit2 needs over a hundred bytes for each line. So a long text is cut into chunks, at places
//! that follow from its content, and libgit2 gets an outline with a line for each chunk.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;

use git2::{DiffOptions, FileFavor, MergeFileInput, MergeFileOptions, Oid, Patch};
use sha1::{Digest, Sha1};

use super::open::Repo;
use crate::Result;

/// The most that libgit2 is given at once, of all sides together.
const MOST_LINES: usize = 200_000;
const MOST_BYTES: usize = 8 << 20;
/// A chunk ends after one line in so many, within these sizes.
const LINES_PER_CHUNK: u32 = 64;
const CHUNK_BYTES: Range<usize> = 1 << 10..64 << 10;

/// Whether libgit2 would need too much memory for these texts together.
pub fn are_long(texts: &[&[u8]]) -> bool {
    texts.iter().map(|text| text.len()).sum::<usize>() > MOST_BYTES
        || texts.iter().map(|text| count_lines(text)).sum::<usize>() > MOST_LINES
}

/// By git's rule, a NUL near the start.
pub fn is_binary(content: &[u8]) -> bool {
    content.iter().take(8000).any(|&byte| byte == 0)
}

fn count_lines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}

struct Chunks<'a> {
    text: &'a [u8],
    /// The offset of each, and how many lines come before it. The last is the text's end.
    starts: Vec<(usize, usize)>,
    /// The digest of each, on a line of its own.
    outline: String,
}

impl<'a> Chunks<'a> {
    fn of(text: &'a [u8]) -> Self {
        let (mut chunks, mut start, mut end) =
            (Self { text, starts: vec![(0, 0)], outline: String::new() }, 0, 0);
        for (number, line) in (1..).zip(lines(text)) {
            end += line.len();
            let is_cut = end - start >= CHUNK_BYTES.end
                || (end - start >= CHUNK_BYTES.start && fnv(line).is_multiple_of(LINES_PER_CHUNK));
            if is_cut || end == text.len() {
                chunks.outline += &(hex::encode(Sha1::digest(&text[start..end])) + "\n");
                chunks.starts.push((end, number));
                start = end;
            }
        }
        chunks
    }

    /// The text of the chunks that a hunk of the outline names, and how many lines come before it.
    fn span(&self, start: u32, count: u32) -> (&'a [u8], usize) {
        let first = (start - u32::from(count > 0)) as usize;
        let ((from, lines), (to, _)) = (self.starts[first], self.starts[first + count as usize]);
        (&self.text[from..to], lines)
    }

    fn by_digest(&self) -> impl Iterator<Item = (&[u8], &'a [u8])> {
        let texts = self.starts.windows(2).map(|pair| &self.text[pair[0].0..pair[1].0]);
        self.outline.split_inclusive('\n').map(str::as_bytes).zip(texts)
    }
}

fn fnv(line: &[u8]) -> u32 {
    line.iter()
        .fold(0x811c_9dc5, |hash: u32, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        >> 8
}

/// Appends the hunks of a unified diff. A long stretch that has changed throughout is shown as
/// replaced whole, or only summed up.
pub fn write_hunks(patch: &mut Vec<u8>, old: &[u8], new: &[u8], context: u32) -> Result<()> {
    let (old, new) = (Chunks::of(old), Chunks::of(new));
    let outline = compare(old.outline.as_bytes(), new.outline.as_bytes(), 1)?;
    for at in 0..outline.num_hunks() {
        let (hunk, _) = outline.hunk(at)?;
        let (old, old_line) = old.span(hunk.old_start(), hunk.old_lines());
        let (new, new_line) = new.span(hunk.new_start(), hunk.new_lines());
        if are_long(&[old, new]) {
            write_replacement(patch, [(old, old_line), (new, new_line)])?;
            continue;
        }
        let exact = compare(old, new, context)?;
        for at in 0..exact.num_hunks() {
            let (hunk, count) = exact.hunk(at)?;
            let (old, new) =
                (hunk.old_start() as usize + old_line, hunk.new_start() as usize + new_line);
            writeln!(patch, "@@ -{old},{} +{new},{} @@", hunk.old_lines(), hunk.new_lines())?;
            for line in (0..count).map(|number| exact.line_in_hunk(at, number)) {
                let line = line?;
                patch.extend(Some(line.origin() as u8).filter(|mark| b" +-".contains(mark)));
                patch.extend(line.content());
            }
        }
    }
    Ok(())
}

fn write_replacement(patch: &mut Vec<u8>, sides: [(&[u8], usize); 2]) -> Result<()> {
    let [(old, old_line), (new, new_line)] = sides;
    let [gone, come] = [old, new].map(|text| lines(text).count());
    if old.len() + new.len() > MOST_BYTES {
        let note = format!("{gone} lines become {come}, too many to show: read the file");
        return Ok(writeln!(patch, "@@ -{old_line},0 +{new_line},0 @@ {note}")?);
    }
    let (from, to) = (old_line + usize::from(gone > 0), new_line + usize::from(come > 0));
    writeln!(patch, "@@ -{from},{gone} +{to},{come} @@")?;
    for (mark, line) in lines(old).map(|it| (b'-', it)).chain(lines(new).map(|it| (b'+', it))) {
        patch.push(mark);
        patch.extend(line);
        if !line.ends_with(b"\n") {
            patch.extend(b"\n\\ No newline at end of file\n");
        }
    }
    Ok(())
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn compare<'a>(old: &'a [u8], new: &'a [u8], context: u32) -> Result<Patch<'a>> {
    let mut options = DiffOptions::new();
    options.context_lines(context).force_text(true);
    Ok(Patch::from_buffers(old, None, new, None, Some(&mut options))?)
}

/// A text with the changes of two sides. Unless it is clean, marks show where they conflict.
pub struct Merged {
    pub text: Vec<u8>,
    pub is_clean: bool,
}

/// Merges the changes since the first side. Binary files have no merge, nor have long stretches
/// that both sides changed.
pub fn merge_texts(repo: &Repo, sides: [Oid; 3], favor: FileFavor) -> Result<Option<Merged>> {
    repo.fetch(sides)?;
    let [base, ours, theirs] = sides.map(|id| repo.find_blob(id));
    let blobs = [base?, ours?, theirs?];
    let texts = blobs.each_ref().map(git2::Blob::content);
    if texts.into_iter().any(is_binary) {
        Ok(None)
    } else if are_long(&texts) {
        merge_chunks(texts, favor)
    } else {
        merge_lines(texts, MergeFileOptions::new().favor(favor)).map(Some)
    }
}

/// Merges the outlines, and then the lines of each stretch in which those conflict.
fn merge_chunks(texts: [&[u8]; 3], favor: FileFavor) -> Result<Option<Merged>> {
    let sides = texts.map(Chunks::of);
    let known: HashMap<_, _> = sides.iter().flat_map(Chunks::by_digest).collect();
    let outlines = sides.each_ref().map(|side| side.outline.as_bytes());
    let outline = merge_lines(outlines, MergeFileOptions::new().style_diff3(true))?.text;
    let mut merged = Merged { text: Vec::with_capacity(texts[1].len()), is_clean: true };
    // The sides of the conflict that is open, in the order of its marks.
    let mut open: Vec<Vec<&[u8]>> = Vec::new();
    for line in lines(&outline) {
        match (known.get(line), &mut open[..]) {
            (Some(chunk), []) => merged.text.extend(*chunk),
            (Some(chunk), [.., side]) => side.push(chunk),
            (None, [ours, base, theirs]) => {
                let sides = [&*base, &*ours, &*theirs];
                if are_long(&sides.map(Vec::as_slice).concat()) {
                    return Ok(None);
                }
                let sides = sides.map(|chunks| chunks.concat());
                let sides = sides.each_ref().map(Vec::as_slice);
                let part = merge_lines(sides, MergeFileOptions::new().favor(favor))?;
                merged.text.extend(part.text);
                merged.is_clean &= part.is_clean;
                open.clear();
            }
            (None, _) => open.push(Vec::new()),
        }
    }
    Ok(Some(merged))
}

fn merge_lines(texts: [&[u8]; 3], options: &mut MergeFileOptions) -> Result<Merged> {
    let [base, ours, theirs] = texts.map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text);
        input
    });
    options.our_label("your edit")?.their_label("what has landed")?;
    let merged = git2::merge_file(&base, &ours, &theirs, Some(options))?;
    Ok(Merged { text: merged.content().to_vec(), is_clean: merged.is_automergeable() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(edits: &[(&str, &str)]) -> String {
        let text: String = (1..=150_000).map(|number| format!("{number}\n")).collect();
        edits.iter().fold(text, |text, (old, new)| text.replacen(old, new, 1))
    }

    #[test]
    fn a_long_text_has_the_hunks_of_a_short_one() {
        let (old, new) =
            (numbers(&[]), numbers(&[("\n9\n", "\nnine\nmore\n"), ("\n140000\n", "\n")]));
        let mut patch = Vec::new();
        write_hunks(&mut patch, old.as_bytes(), new.as_bytes(), 1).unwrap();
        assert_eq!(
            String::from_utf8(patch).unwrap(),
            "@@ -8,3 +8,4 @@\n 8\n-9\n+nine\n+more\n 10\n\
             @@ -139999,3 +140000,2 @@\n 139999\n-140000\n 140001\n"
        );
    }

    #[test]
    fn long_texts_merge_unless_their_changes_meet() {
        let first = ("\n9\n", "\na\n");
        let merged = |theirs, favor| {
            let texts = [numbers(&[]), numbers(&[first]), numbers(&[theirs])];
            let merged = merge_chunks(texts.each_ref().map(String::as_bytes), favor);
            merged.unwrap().filter(|it| it.is_clean).map(|it| String::from_utf8(it.text).unwrap())
        };
        for second in [("\n90000\n", "\nb\n"), ("\n12\n", "\nb\n")] {
            assert!(merged(second, FileFavor::Normal) == Some(numbers(&[first, second])));
        }
        let rival = ("\n9\n", "\nc\n");
        assert!(merged(rival, FileFavor::Normal).is_none());
        assert!(merged(rival, FileFavor::Union) == Some(numbers(&[("\n9\n", "\na\nc\n")])));
    }

    #[test]
    fn padding_hides_no_line_of_a_new_file() {
        let mut patch = Vec::new();
        write_hunks(&mut patch, b"", format!("code{}", "\n".repeat(200_001)).as_bytes(), 3)
            .unwrap();
        assert!(patch.starts_with(b"@@ -0,0 +1,200001 @@\n+code\n+\n"));
    }
}

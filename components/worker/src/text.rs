//! Shaping text for a model, and applying its edits.

const CUT: &str = "\n[… the middle was left out …]\n";

/// At most `limit` bytes. Most come from the end, where commands put their failures.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let room = limit.saturating_sub(CUT.len());
    let head = &text[..text.floor_char_boundary(room / 3)];
    let tail = &text[text.ceil_char_boundary(text.len() - room / 3 * 2)..];
    format!("{head}{CUT}{tail}")
}

/// As many lines as fit in `limit` bytes, from `skip_bytes` into `first_line` on, and where to go
/// on. A line that is longer than a page takes several.
pub fn page(text: &str, first_line: usize, mut skip_bytes: usize, limit: usize) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (mut page, count) = (String::new(), lines.len());
    for (number, line) in (1..).zip(lines).skip(first_line.saturating_sub(1)) {
        let start = line.floor_char_boundary(std::mem::take(&mut skip_bytes));
        if page.len() + line.len() - start <= limit {
            page += &line[start..];
        } else if page.is_empty() {
            let end = line.floor_char_boundary(start + limit);
            let next = format!("first_line {number} and skip_bytes {end}");
            return format!("{}\n[The line goes on. Read on with {next}.]", &line[start..end]);
        } else {
            return format!(
                "{page}[The file has {count} lines. Read on with first_line {number}.]"
            );
        }
    }
    if page.is_empty() { format!("[The file has {count} lines.]") } else { page }
}

/// `text` with its one `old` replaced. Models write `\n`, whatever the file's line ends are.
pub fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    let is_crlf =
        text.contains("\r\n") && !(old.contains('\n') && text.contains(old) && !old.contains('\r'));
    let in_style = |part: &str| {
        if is_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.to_owned() }
    };
    let (old, new) = (in_style(old), in_style(new));
    match text.matches(&old).count() {
        1 => Ok(text.replacen(&old, &new, 1)),
        0 => Err("`old` is not in the file; copy it exactly, with its white space".into()),
        count => {
            Err(format!("`old` is in the file {count} times; quote more of the lines around it"))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_long_file_is_read_in_pages() {
        let text = "one\ntwo\nthree\n";
        assert_eq!(
            page(text, 0, 0, 9),
            "one\ntwo\n[The file has 3 lines. Read on with first_line 3.]"
        );
        assert_eq!(page(text, 3, 0, 9), "three\n");
        assert_eq!(page(text, 9, 0, 9), "[The file has 3 lines.]");
    }

    #[test]
    fn a_long_line_is_read_in_pages_too() {
        let text = "one\nabcéfg\nz";
        let first = "abc\n[The line goes on. Read on with first_line 2 and skip_bytes 3.]";
        assert_eq!(page(text, 2, 0, 4), first);
        assert_eq!(page(text, 2, 3, 9), "éfg\nz");
    }

    #[test]
    fn an_edit_keeps_line_ends_and_needs_one_match() {
        assert_eq!(replace_once("a\r\nb\r\n", "a\nb", "c\nd").unwrap(), "c\r\nd\r\n");
        assert_eq!(replace_once("a\r\nb\r\n", "a", "c\nd").unwrap(), "c\r\nd\r\nb\r\n");
        assert_eq!(replace_once("a\r\nb\nc\n", "b\nc", "d\ne").unwrap(), "a\r\nd\ne\n");
        assert!(replace_once("a a", "a", "b").unwrap_err().contains("2 times"));
        assert!(replace_once("a", "b", "c").unwrap_err().contains("not in the file"));
    }

    proptest! {
        #[test]
        fn clipped_text_fits(text in "\\PC{0,300}", limit in CUT.len()..400) {
            prop_assert!(clip(&text, limit).len() <= limit);
        }
    }
}

//! Searches a tree with tree-sitter's query language.

use tree_sitter::{
    Query, QueryCapture, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator, Tree,
};

use super::effort::Effort;
use crate::{Error, Result};

// Compiling a query cannot be interrupted, and each regular expression may take megabytes.
const MAX_QUERY_BYTES: usize = 16 << 10;
const MAX_REGEXES: usize = 32;
/// Matches that have begun and not yet ended.
const MAX_OPEN_MATCHES: u32 = 4096;
const MAX_RESULT_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub struct Match {
    pub pattern: u32,
    pub captures: Vec<Capture>,
}

#[derive(Debug)]
pub struct Capture {
    pub name: String,
    pub kind: String,
    pub text: String,
    pub start: u32,
    pub end: u32,
    pub line: u32,
}

pub fn run(source: &str, tree: &Tree, text: &str, effort: &Effort) -> Result<Vec<Match>> {
    let too_many = || Error::Limit("the query matches too much; make it narrower".into());
    let query = compile(source, tree)?;
    let mut cursor = QueryCursor::new();
    cursor.set_match_limit(MAX_OPEN_MATCHES);
    let mut progress = |_: &QueryCursorState| effort.progress();
    let options = QueryCursorOptions::new().progress_callback(&mut progress);
    let mut matches =
        cursor.matches_with_options(&query, tree.root_node(), text.as_bytes(), options);
    let (mut found, mut left) = (Vec::new(), MAX_RESULT_BYTES);
    while let Some(next) = matches.next() {
        let mut captures = Vec::new();
        for capture in next.captures().iter().map(|it| describe(it, &query, text)) {
            let bytes = size_of::<Capture>() + capture.name.len() + capture.text.len();
            left = left.checked_sub(bytes).ok_or_else(too_many)?;
            captures.push(capture);
        }
        left = left.checked_sub(size_of::<Match>()).ok_or_else(too_many)?;
        found.push(Match { pattern: next.pattern_index as u32, captures });
    }
    drop(matches);
    // Either of these leaves matches out, and a verifier would take that for a pass.
    effort.check()?;
    if cursor.did_exceed_match_limit() { Err(too_many()) } else { Ok(found) }
}

fn compile(source: &str, tree: &Tree) -> Result<Query> {
    if source.len() > MAX_QUERY_BYTES || source.matches("match?").count() > MAX_REGEXES {
        return Err(Error::Limit(format!(
            "a query may have {} KB and {MAX_REGEXES} regular expressions; split it",
            MAX_QUERY_BYTES >> 10
        )));
    }
    let query =
        Query::new(&tree.language(), source).map_err(|error| Error::Invalid(error.to_string()))?;
    // Tree-sitter passes over a predicate that it does not know, so a misspelt one would always hold.
    for pattern in 0..query.pattern_count() {
        if let Some(unknown) = query.general_predicates(pattern).first() {
            let before = source.bytes().take(query.start_byte_for_pattern(pattern));
            let line = before.filter(|&byte| byte == b'\n').count() + 1;
            return Err(Error::Invalid(format!(
                "the pattern on line {line} of the query has the unknown predicate `#{}`; use \
                 `#eq?`, `#match?` or `#any-of?`",
                unknown.operator
            )));
        }
    }
    Ok(query)
}

fn describe(&QueryCapture { node, index }: &QueryCapture, query: &Query, text: &str) -> Capture {
    Capture {
        name: query.capture_names()[index as usize].to_owned(),
        kind: node.kind().to_owned(),
        text: text.get(node.byte_range()).unwrap_or_default().to_owned(),
        start: node.start_byte() as u32,
        end: node.end_byte() as u32,
        line: node.start_position().row as u32 + 1,
    }
}

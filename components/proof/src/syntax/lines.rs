//! What single lines of a test file say, in any language.

/// Whether a line skips a test always, or by the machine that it runs on. A skip that the code
/// under test can bring about is neither.
pub fn is_fair_skip(line: &str) -> bool {
    const ALWAYS: [&str; 9] = [
        "@unittest.skip(",
        "@skip(",
        "mark.skip(",
        "#[ignore",
        "test.skip(",
        "it.skip(",
        ".todo(",
        "skip: true",
        "mark.xfail(",
    ];
    const ANNOTATIONS: [&str; 6] = [
        "@disabled",
        "@ignore",
        "@disabledonos",
        "@enabledonos",
        "@disabledonjre",
        "@enabledonjre",
    ];
    const MACHINE: [&str; 12] = [
        "platform",
        "os.name",
        "version",
        "environ",
        "process.env",
        "getenv",
        "goos",
        "short()",
        "which(",
        "windows",
        "win32",
        "pypy",
    ];
    let line = line.to_ascii_lowercase();
    let holds = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    let is_annotation = line.split([' ', '\t', '(']).any(|word| ANNOTATIONS.contains(&word.trim()));
    is_annotation
        || holds(&ALWAYS)
        || line.trim_start().starts_with("xit ")
        || line.contains(", disabled_")
        || (holds(&["skip", "ignore", "if ", "if: ", "unless"]) && holds(&MACHINE))
}

/// Whether the line is blank, a comment or an import.
pub fn is_preamble(line: &str) -> bool {
    const STARTS: [&str; 8] =
        ["import ", "from ", "use ", "require ", "require_relative ", "#include", "# ", "//"];
    let line = line.trim();
    line.is_empty()
        || STARTS.iter().any(|start| line.starts_with(start))
        || (line.contains("require(")
            && ["const ", "require("].iter().any(|start| line.starts_with(start)))
}

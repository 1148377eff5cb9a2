//! Shows whether a command still runs a test file, when no runner names the tests.

/// A form of the file that fails when it is run. A build may compile a test and never run it, so
/// for such languages the form compiles.
pub fn of(path: &str, text: &str) -> String {
    const C: &str =
        "\n__attribute__((constructor)) static void canary(void) { __builtin_trap(); }\n";
    match (path.rsplit('.').next(), text.rfind('}')) {
        (Some("c" | "cc" | "cpp"), _) => format!("{text}{C}"),
        (Some("java"), Some(end)) => {
            format!("{}static {{ if (true) throw new Error(); }}\n}}\n", &text[..end])
        }
        // No interpreter parses this, PHP's included.
        _ => "<?php )(\n".into(),
    }
}

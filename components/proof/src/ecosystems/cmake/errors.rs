//! Why CMake, a compiler or a linker stopped.

use super::script::MANIFEST;
use crate::ecosystems::adapter::between;
use crate::{Cause, TestRun};

pub fn read(output: &str, run: &mut TestRun) {
    output.split("CMake Error").skip(1).take(1).for_each(|error| read_cmake(error, run));
    for line in output.lines() {
        read_compiler(line, run);
        read_linker(line, run);
    }
}

/// `error` goes on as ` at CMakeLists.txt:5 (add_executable):`, with its text in the lines below.
fn read_cmake(error: &str, run: &mut TestRun) {
    const ABSENT: [&str; 4] = [
        "Cannot find source file",
        "not an existing directory",
        "does not contain a CMakeLists.txt",
        "target was not found",
    ];
    let (heading, rest) = error.split_once('\n').unwrap_or((error, ""));
    let lines = rest.lines().take_while(|line| line.is_empty() || line.starts_with(' '));
    let message = lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let message = message.split(" Tried extensions").next().unwrap_or_default();
    // An error in one of CMake's own modules is the project's too.
    let place = between(heading, " at ", ":").filter(|path| !path.starts_with('/'));
    let place = place.unwrap_or(MANIFEST);
    let package = between(message, "Could NOT find ", " ")
        .or_else(|| between(message, "configuration file provided by \"", "\""));
    package.inspect(|name| run.add_missing(place, name.trim_end_matches([':', ','])));
    let is_absent = package.is_some() || ABSENT.iter().any(|mark| message.contains(mark));
    let cause = if is_absent { Cause::Missing } else { Cause::Syntax };
    run.add_breakage(cause, place, if message.is_empty() { heading } else { message });
}

/// GCC and Clang both write `file:line:column: error: message`.
fn read_compiler(line: &str, run: &mut TestRun) {
    let error = line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "));
    let Some((position, message)) = error else { return };
    let Some((file, _)) = position.split_once(':') else { return };
    let header = message.strip_suffix(": No such file or directory");
    header
        .or_else(|| between(message, "'", "' file not found"))
        .inspect(|it| run.add_missing(file, it));
    // After an unknown type the parser is lost, so only a file's first error tells the cause.
    if !run.broken.iter().any(|breakage| breakage.place == file) {
        run.add_breakage(
            if is_syntax(message) { Cause::Syntax } else { Cause::Missing },
            file,
            message,
        );
    }
}

fn is_syntax(message: &str) -> bool {
    const STARTS: [&str; 6] = [
        "expected ",
        "extraneous ",
        "invalid preprocessing",
        "missing terminating",
        "stray ",
        "unterminated ",
    ];
    const UNKNOWN_TYPES: [&str; 3] = ["class-name", "class name", "type-specifier"];
    STARTS.iter().any(|start| message.starts_with(start))
        && !UNKNOWN_TYPES.iter().any(|mark| message.contains(mark))
}

fn read_linker(line: &str, run: &mut TestRun) {
    const UNDEFINED: [&str; 5] = [
        "undefined reference to",
        "undefined symbol",
        "Undefined symbols",
        "cannot find -l",
        "library not found",
    ];
    let Some(at) = UNDEFINED.iter().find_map(|mark| line.find(mark)) else { return };
    let (position, message) = line.split_at(at);
    let mut parts = position.split(':').map(str::trim);
    let file = parts.find(|part| super::source::is_compiled(part)).unwrap_or("the linker");
    run.add_breakage(Cause::Missing, file, message);
}

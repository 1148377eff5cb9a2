//! The `deepwork` binary.

fn main() -> std::process::ExitCode {
    deepwork::run_command_line()
}

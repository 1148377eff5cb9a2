//! The `deepwork` binary.

fn main() -> std::process::ExitCode {
    deepwork::cli::main()
}

//! The `spv-translate` command.

mod command;

fn main() -> std::process::ExitCode {
    command::main()
}

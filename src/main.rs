//! The `cairn` command.

fn main() -> std::process::ExitCode {
    cairnfs::run_cli()
}

//! The `gpreg` command.

fn main() -> std::process::ExitCode {
    gp_cli::run()
}

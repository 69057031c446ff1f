//! The `hushbeat-engine` command.

fn main() -> std::process::ExitCode {
    hushbeat_engine::run()
}

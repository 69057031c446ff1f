//! The `hushbeat-collector` command.

fn main() -> std::process::ExitCode {
    hushbeat_collector::run()
}

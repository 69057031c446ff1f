//! The command `hushbeat`.

fn main() -> std::process::ExitCode {
    hushbeat_sidecar::run()
}

//! The sidecar's command `hushbeat`, as the wheel carries it.

fn main() -> std::process::ExitCode {
    hushbeat_sidecar::run()
}

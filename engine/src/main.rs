//! The `hushbeat-engine` command.

#[expect(unsafe_code, reason = "the engine sets a variable as it starts")]
fn main() -> std::process::ExitCode {
    // SAFETY: no thread has been started yet.
    unsafe { hushbeat_engine::run() }
}

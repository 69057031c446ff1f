//! Real host processes, and loopback servers for them to report to.

mod host;
mod product;
mod server;
#[cfg(target_os = "linux")]
mod shim;
mod tls;

pub(crate) use self::host::*;
pub(crate) use self::product::*;
pub(crate) use self::server::*;
pub(crate) use self::tls::*;

#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let what = format!("this: {what}");
    hushbeat_test_support::wait_for(&what, || Ok(condition().then_some(()))).unwrap();
}

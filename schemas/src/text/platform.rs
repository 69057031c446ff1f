//! The operating system, without the kernel's build string, which can name its builder.

use std::sync::LazyLock;

use regex_lite::Regex;

shaped_text! {
    /// The operating system, its kernel's major and minor version, and its C library:
    /// `Linux-6.8-with-glibc2.39`.
    pub struct Platform, at most LONG_TEXT_CHARS, cut by coarse_platform;
}

static SYSTEM: LazyLock<Regex> = LazyLock::new(|| {
    super::pattern(r"^(?:Linux|macOS|Darwin|Windows|FreeBSD)\b(?:-\d{1,4}(?:\.\d{1,2})?\b)?")
});

static LIBC: LazyLock<Regex> =
    LazyLock::new(|| super::pattern(r"-with-(?:glibc|musl)(?:\d\.\d{1,2})?\b"));

fn coarse_platform(text: &str) -> Option<String> {
    let system = SYSTEM.find(text)?.as_str();
    let libc = LIBC.find(text).map_or("", |libc| libc.as_str());
    Some(format!("{system}{libc}"))
}

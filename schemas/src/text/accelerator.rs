//! The versions that describe an accelerator.

use super::Version;
use crate::AcceleratorRuntime;

shaped_text! {
    /// The CUDA version that a framework was built for. Builds for AMD put `rocm6.2` in its place.
    pub struct CudaVersion, at most SHORT_TEXT_CHARS, cut by cuda_or_rocm;
}

shaped_text! {
    /// What code a GPU can run: `9.0` for NVIDIA's, `gfx942` for AMD's.
    pub struct ComputeCapability, at most SHORT_TEXT_CHARS, cut by capability;
}

const ROCM: &str = "rocm";

impl CudaVersion {
    /// The runtime that it names, with that runtime's version, unless it is not known.
    pub fn runtime(&self) -> Option<(AcceleratorRuntime, Version)> {
        let (runtime, version) = match self.0.strip_prefix(ROCM) {
            Some(version) => (AcceleratorRuntime::Rocm, Version::new(version)),
            None => (AcceleratorRuntime::Cuda, Version::new(&self.0)),
        };
        version.release().map(|_| (runtime, version))
    }
}

fn cuda_or_rocm(text: &str) -> Option<String> {
    let (prefix, version) = text.strip_prefix(ROCM).map_or(("", text), |version| (ROCM, version));
    // ROCm's third number is a build's, with more digits than a version may have.
    let series = version.match_indices('.').nth(1).filter(|_| !prefix.is_empty());
    let version = Version::new(series.map_or(version, |(at, _)| &version[..at]));
    version.release().map(|_| format!("{prefix}{version}"))
}

fn capability(text: &str) -> Option<String> {
    // AMD's may go on with the features that are set, as in `gfx942:sramecc+:xnack-`.
    let text = text.split(':').next()?;
    let is_digits = |part: &str, most| {
        (1..=most).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit())
    };
    let is_known = match text.strip_prefix("gfx") {
        Some(number) => {
            matches!(number.len(), 3..=4) && number.bytes().all(|b| b.is_ascii_hexdigit())
        }
        None => text
            .split_once('.')
            .is_some_and(|(major, minor)| is_digits(major, 2) && is_digits(minor, 1)),
    };
    is_known.then(|| text.to_owned())
}

//! What the operating system says of itself, through calls that cannot block.

pub(super) use self::imp::{cpu_count, kernel_release, libc_name};

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library wraps none of these calls")]
mod imp {
    use std::ffi::CStr;

    /// The machine's logical processors, whatever the affinity or the quota of this process.
    pub(in crate::system) fn cpu_count() -> Option<u32> {
        // SAFETY: sysconf has no preconditions.
        u32::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).ok()
    }

    pub(in crate::system) fn kernel_release() -> Option<String> {
        // SAFETY: utsname is arrays of characters, which uname fills with C strings.
        unsafe {
            let mut names: libc::utsname = std::mem::zeroed();
            (libc::uname(&mut names) >= 0)
                .then(|| CStr::from_ptr(names.release.as_ptr()).to_string_lossy().into_owned())
        }
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub(in crate::system) fn libc_name() -> Option<String> {
        // SAFETY: glibc returns a C string that lives as long as the process.
        let version = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) };
        Some(format!("glibc{}", version.to_string_lossy()))
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub(in crate::system) fn libc_name() -> Option<String> {
        cfg!(target_env = "musl").then(|| "musl".to_owned())
    }
}

#[cfg(not(unix))]
mod imp {
    pub(in crate::system) fn cpu_count() -> Option<u32> {
        std::thread::available_parallelism().ok()?.get().try_into().ok()
    }

    pub(in crate::system) fn kernel_release() -> Option<String> {
        None
    }

    pub(in crate::system) fn libc_name() -> Option<String> {
        None
    }
}

//! The system's limit on a process's open files, which counts its network connections too.

/// Raises the limit as far towards `wanted` as the system allows. Processes that are started later inherit it.
#[cfg(unix)]
pub fn allow(wanted: usize) {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, rlim_t, setrlimit};

    if let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) {
        // If this fails, the files run out, and that is reported.
        let _ = setrlimit(RLIMIT_NOFILE, (wanted as rlim_t).max(soft).min(hard), hard);
    }
}

#[cfg(not(unix))]
pub fn allow(_wanted: usize) {}

/// Whether no further file can be opened just now.
#[cfg(unix)]
pub fn are_used_up() -> bool {
    std::fs::File::open("/dev/null").is_err_and(|error| error.raw_os_error() == Some(nix::errno::Errno::EMFILE as i32))
}

#[cfg(not(unix))]
pub fn are_used_up() -> bool {
    false
}

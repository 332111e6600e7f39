//! Where a path leads, and whether two paths are one file.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Component, Path, PathBuf, Prefix};

use same_file::Handle;

/// How many symbolic links are followed in one path, as in Linux.
const MOST_LINKS: usize = 40;

/// Equal for the names of one file.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    /// Where the file is or would be, with links followed.
    Place(PathBuf),
    /// A hash of what the system knows the file by, which its hard links share.
    File(u64),
}

/// Empty for a device such as `/dev/null`, which stores nothing that could be overwritten.
pub fn identities(path: &Path) -> Vec<Identity> {
    let place = real_path(path);
    if is_device(path) || is_device(&place) {
        return Vec::new();
    }
    let file = Handle::from_path(&place).ok().map(Identity::of);
    file.into_iter().chain([Identity::Place(without_case(place))]).collect()
}

/// The usual disks of Windows and macOS ignore case, so two names that differ only in it would become one file.
fn without_case(place: PathBuf) -> PathBuf {
    if cfg!(any(windows, target_os = "macos")) { place.to_string_lossy().to_lowercase().into() } else { place }
}

pub fn identity_of_stdin() -> Option<Identity> {
    Handle::stdin().ok().map(Identity::of)
}

impl Identity {
    fn of(file: Handle) -> Self {
        Self::File(BuildHasherDefault::<DefaultHasher>::default().hash_one(file))
    }
}

/// The path from the root, with no `..` in it. Links are left as they are.
pub fn absolute(path: &Path) -> PathBuf {
    let mut absolute = PathBuf::new();
    for step in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if step != Component::ParentDir {
            absolute.push(step);
        } else if absolute.is_symlink() {
            absolute = real_path(&absolute.join(step));
        } else {
            absolute.pop();
        }
    }
    absolute
}

/// Where a write to this path lands, once its missing folders have been created.
pub fn real_path(path: &Path) -> PathBuf {
    follow_links(path, &mut 0)
}

pub fn is_device(path: &Path) -> bool {
    (path.exists() && !path.is_file()) || is_device_of_windows(path)
}

/// Windows cannot be asked about `NUL` or `CON`, but it makes their full path `\\.\NUL` or `\\.\CON`.
fn is_device_of_windows(path: &Path) -> bool {
    let full = std::path::absolute(path).unwrap_or_default();
    let is_device = |step| matches!(step, Component::Prefix(start) if matches!(start.kind(), Prefix::DeviceNS(_)));
    full.file_name().is_none() && full.components().next().is_some_and(is_device)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Unlike `fs::canonicalize`, it follows a link to a file that does not exist yet.
fn follow_links(path: &Path, followed: &mut usize) -> PathBuf {
    let mut real = PathBuf::new();
    for step in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if step == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(step);
        if let (Component::Normal(_), Ok(existing)) = (step, fs::canonicalize(&real)) {
            real = existing;
        } else if *followed < MOST_LINKS
            && let Ok(target) = fs::read_link(&real)
        {
            *followed += 1;
            real = follow_links(&folder_of(&real).join(target), followed);
        }
    }
    real
}

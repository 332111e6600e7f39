//! Reading text files, and writing so that nothing is lost or exposed.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::encoding;

/// Reads a text file in any encoding that [`encoding::decode`] knows.
pub fn read_text(path: &Path) -> io::Result<String> {
    encoding::decode(&fs::read(path)?).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Replaces a file in one step, and returns once the change is on disk. The file keeps its
/// permissions, and a symbolic link is followed rather than replaced.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    write_atomically_if(path, contents, || Ok(()))
}

/// As [`write_atomically`], unless `last_check` fails just before the file is replaced.
pub fn write_atomically_if(
    path: &Path,
    contents: &[u8],
    last_check: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let path = real_path(path);
    let folder = folder_of(&path);
    let mut draft = tempfile::Builder::new()
        .prefix(&draft_prefix(&path))
        .suffix(".tmp")
        .make_in(folder, |name| File::create_new(name))?;
    if let Ok(existing) = fs::metadata(&path) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    last_check()?;
    // Unlike tempfile's `persist`, this works on Windows while another program has the file open.
    fs::rename(draft.path(), &path)?;
    draft.disable_cleanup(true);
    // The rename lasts only once the folder is on disk. Windows cannot open a folder.
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Deletes what killed writers of this file left behind. No other writer may be at work.
pub fn remove_drafts(path: &Path) -> io::Result<()> {
    let path = real_path(path);
    let prefix = draft_prefix(&path);
    for entry in fs::read_dir(folder_of(&path))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Opens a file for appending and reading. A new one is private to the user, and its folder
/// is created if need be.
pub fn open_private_append(path: &Path) -> io::Result<File> {
    create_folder_of(path)?;
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

pub fn create_folder_of(path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))
}

fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn draft_prefix(path: &Path) -> String {
    format!(".{}.mcp-lab-draft-", path.file_name().unwrap_or_default().to_string_lossy())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_atomic_write_leaves_only_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("año.json");
        write_atomically(&path, b"old").unwrap();
        write_atomically(&path, b"new").unwrap();
        assert_eq!(read_text(&path).unwrap(), "new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_private_file_stays_private_when_replaced() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("logs/a.log");
        open_private_append(&path).unwrap();
        write_atomically(&path, b"new").unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

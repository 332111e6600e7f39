//! Reading text files, and writing so that nothing is lost or exposed.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;

use super::encoding;
use super::lang::tell;
use super::paths::{folder_of, is_device, real_path};

/// A pipe or a device has no length to ask for, and may have no end.
const MOST_STREAMED_MEBIBYTES: u64 = 256;

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.is_file() {
        return fs::read(path);
    }
    let (mut bytes, most) = (Vec::new(), MOST_STREAMED_MEBIBYTES << 20);
    if File::open(path)?.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(io::Error::other(tell!(
            "it has not ended after {MOST_STREAMED_MEBIBYTES} MiB",
            "no ha terminado después de {MOST_STREAMED_MEBIBYTES} MiB"
        )));
    }
    Ok(bytes)
}

/// Reads a text file in any encoding that [`encoding::decode`] knows.
pub fn read_text(path: &Path) -> io::Result<String> {
    encoding::decode(&read(path)?).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Replaces a file in one step, unless `last_check` fails just before, and returns once the change is on disk.
/// The file keeps its permissions, and a symbolic link is followed rather than replaced.
pub fn write_atomically(path: &Path, contents: &[u8], last_check: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    replace(path, contents, last_check, |draft| match fs::metadata(path) {
        Ok(existing) => draft.set_permissions(existing.permissions()),
        Err(_) => Ok(()),
    })
}

/// As [`write_atomically`], for a file that only its owner may read. Its folder is created if need be.
pub fn write_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    if is_device(path) {
        return fs::write(path, contents);
    }
    create_folder_of(path)?;
    replace(path, contents, || Ok(()), make_private)
}

/// Deletes the temporary files that killed writers of this file left behind. No other writer may be at work.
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

/// Opens a private file for appending and reading.
pub fn open_private_append(path: &Path) -> io::Result<File> {
    open_private(path, OpenOptions::new().read(true).append(true))
}

/// Creates or empties a private file.
pub fn create_private(path: &Path) -> io::Result<File> {
    open_private(path, OpenOptions::new().write(true).truncate(true))
}

/// Creates a private file, and fails if the name is taken, even by a symbolic link.
pub fn create_new_private(path: &Path) -> io::Result<File> {
    open_private(path, OpenOptions::new().write(true).create_new(true))
}

pub fn create_folder_of(path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))
}

fn replace(
    path: &Path,
    contents: &[u8],
    last_check: impl FnOnce() -> io::Result<()>,
    set_permissions: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let path = real_path(path);
    let folder = folder_of(&path);
    let mut draft = tempfile::Builder::new()
        .prefix(&draft_prefix(&path))
        .suffix(".tmp")
        .make_in(folder, |name| File::create_new(name))?;
    set_permissions(draft.as_file())?;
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

fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    create_folder_of(path)?;
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    let file = options.create(true).open(path)?;
    make_private(&file)?;
    Ok(file)
}

#[cfg(unix)]
fn make_private(file: &File) -> io::Result<()> {
    if file.metadata()?.is_file() {
        // This fails on another user's file and on a disk with no owners. Writing there is still allowed.
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
    }
    Ok(())
}

/// On Windows a file has the rights of its folder.
#[cfg(not(unix))]
fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

fn draft_prefix(path: &Path) -> String {
    format!(".{}.mcp-lab-draft-", path.file_name().unwrap_or_default().to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_atomic_write_leaves_only_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("año.json");
        write_atomically(&path, b"old", || Ok(())).unwrap();
        write_atomically(&path, b"new", || Ok(())).unwrap();
        assert_eq!(read_text(&path).unwrap(), "new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_file_with_no_end_is_given_up() {
        assert_eq!(read_text(Path::new("/dev/zero")).unwrap_err().to_string(), "it has not ended after 256 MiB");
    }

    #[cfg(unix)]
    #[test]
    fn a_private_file_stays_private_when_replaced() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("logs/a.log");
        open_private_append(&path).unwrap();
        write_atomically(&path, b"new", || Ok(())).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_to_a_missing_file_leads_where_a_write_lands() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        fs::create_dir(at("sub")).unwrap();
        std::os::unix::fs::symlink("../new", at("sub/link")).unwrap();
        assert_eq!(real_path(&at("sub/link")), real_path(&at("new")));
    }
}

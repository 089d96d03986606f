//! Atomic file replacement, and the guard against replacing a file that a command did not write.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use crate::diagnostic::{Diagnostic, OutputCode};

/// The length of the prefix that `Overwrite::IfGenerated` receives.
const SIGNATURE_BYTES: u64 = 64 * 1024;

/// Which existing file a write may replace. An empty file may always be replaced.
#[derive(Clone, Copy, Debug)]
pub enum Overwrite {
    /// No file.
    Never,
    /// A file whose first 64 KiB the predicate recognizes as this command's output.
    IfGenerated(fn(&[u8]) -> bool),
    /// Any file: the caller has read it and writes its updated content, or has `--force`.
    Update,
}

/// What exists at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Absent,
    EmptyFile,
    File,
    /// A device, a pipe or an open descriptor, which is written in place.
    Stream,
}

/// Returns whether two paths resolve to one existing file.
pub fn is_same_file(first: impl AsRef<Path>, second: impl AsRef<Path>) -> bool {
    match (fs::canonicalize(first), fs::canonicalize(second)) {
        (Ok(first), Ok(second)) => first == second,
        _ => false,
    }
}

/// Returns what exists at `path`, or an error if `overwrite` does not allow replacing it.
pub fn check_destination(path: &Path, overwrite: Overwrite) -> Result<Destination, Diagnostic> {
    let destination = inspect_destination(path);
    if destination != Destination::File {
        return Ok(destination);
    }
    let is_allowed = match overwrite {
        Overwrite::Never => false,
        Overwrite::IfGenerated(is_generated) => {
            is_generated(&read_signature(path).map_err(|error| make_write_error(path, &error))?)
        }
        Overwrite::Update => true,
    };
    if is_allowed {
        Ok(destination)
    } else {
        Err(make_exists_error(path))
    }
}

/// Writes `path` through a temporary file in its directory, so a failure leaves the old content.
///
/// The file is synced to disk unless it is regenerable output (`Overwrite::IfGenerated`).
pub fn write_file(
    path: &Path,
    overwrite: Overwrite,
    write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let result = match check_destination(path, overwrite)? {
        Destination::Stream => OpenOptions::new()
            .append(true)
            .open(path)
            .and_then(|stream| write_buffered(&stream, write_content)),
        _ => return replace_file(path, overwrite, write_content),
    };
    result.map_err(|error| make_write_error(path, &error))
}

fn inspect_destination(path: &Path) -> Destination {
    let Ok(metadata) = fs::metadata(path) else {
        return Destination::Absent;
    };
    // These resolve to a regular file when the shell redirects the descriptor to one.
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|prefix| path.starts_with(prefix));
    if is_descriptor || !metadata.is_file() {
        Destination::Stream
    } else if metadata.len() == 0 {
        Destination::EmptyFile
    } else {
        Destination::File
    }
}

fn read_signature(path: &Path) -> io::Result<Vec<u8>> {
    let mut signature = Vec::new();
    File::open(path)?
        .take(SIGNATURE_BYTES)
        .read_to_end(&mut signature)?;
    Ok(signature)
}

fn replace_file(
    path: &Path,
    overwrite: Overwrite,
    write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let needs_sync = !matches!(overwrite, Overwrite::IfGenerated(_));
    let pending = PendingFile::create_file(path, needs_sync, write_content)
        .map_err(|error| make_write_error(path, &error))?;
    // Another process may have created the file while the content was being written.
    check_destination(path, overwrite)?;
    pending
        .rename_to_target()
        .map_err(|error| make_write_error(path, &error))
}

/// A complete temporary file. Dropping it deletes it.
struct PendingFile {
    temporary: tempfile::NamedTempFile,
    /// The destination with symbolic links resolved.
    target: std::path::PathBuf,
    needs_sync: bool,
}

impl PendingFile {
    fn create_file(
        path: &Path,
        needs_sync: bool,
        write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let directory = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(directory)?;
        // Unlike tempfile's default mode of 0600, `create_new` follows the umask.
        let temporary =
            tempfile::Builder::new().make_in(directory, |name| File::create_new(name))?;
        if let Ok(metadata) = fs::metadata(&target) {
            temporary
                .as_file()
                .set_permissions(metadata.permissions())?;
        }
        write_buffered(temporary.as_file(), write_content)?;
        if needs_sync {
            temporary.as_file().sync_all()?;
        }
        Ok(Self {
            temporary,
            target,
            needs_sync,
        })
    }

    fn rename_to_target(self) -> io::Result<()> {
        self.temporary.persist(&self.target)?;
        // Windows cannot open a directory, and some file systems cannot sync one.
        if self.needs_sync
            && let Some(directory) = self.target.parent()
            && let Ok(directory) = File::open(directory)
        {
            _ = directory.sync_all();
        }
        Ok(())
    }
}

fn write_buffered(
    file: &File,
    write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::new(file);
    write_content(&mut writer)?;
    writer.flush()
}

/// Reports `error` by its kind, because its message names the temporary file.
fn make_write_error(path: &Path, error: &io::Error) -> Diagnostic {
    let message = format!("cannot write this file: {}", error.kind());
    Diagnostic::new(OutputCode::CannotWrite, message)
        .in_file(&path.to_string_lossy())
        .with_help("check that its directory is writable and that the disk has free space")
}

fn make_exists_error(path: &Path) -> Diagnostic {
    let message = "this file exists, and is not one that this command may replace";
    Diagnostic::new(OutputCode::FileExists, message)
        .in_file(&path.to_string_lossy())
        .with_help("give another output path, or delete the file first")
}

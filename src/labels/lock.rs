//! Mutual exclusion between processes that update one labels file.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, OutputCode};

/// An exclusive lock on `FILE.oloproof-lock`, which is deleted on drop.
///
/// The labels file itself cannot hold the lock, because each update renames a new file over it.
pub struct UpdateLock {
    file: File,
    path: PathBuf,
}

impl UpdateLock {
    /// Blocks until no other process is updating the file at `labels_path`.
    pub fn acquire_for(labels_path: &str) -> Result<Self, Diagnostic> {
        Self::wait_for_lock(Path::new(labels_path)).map_err(|error| {
            Diagnostic::new(
                OutputCode::CannotWrite,
                format!("cannot lock this file: {error}"),
            )
            .in_file(labels_path)
            .with_help("check that its directory is writable")
        })
    }

    fn wait_for_lock(labels_path: &Path) -> io::Result<Self> {
        let target = fs::canonicalize(labels_path).or_else(|_| std::path::absolute(labels_path))?;
        fs::create_dir_all(target.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        let mut path = OsString::from(target);
        path.push(".oloproof-lock");
        let path = PathBuf::from(path);
        loop {
            let file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .open(&path)?;
            file.lock()?;
            if file.metadata()?.len() == 0 {
                return Ok(Self { file, path });
            }
            // The previous holder has deleted this file, unless something else wrote it.
            drop(file);
            if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > 0) {
                let message = format!("{} exists and is not empty", path.display());
                return Err(io::Error::other(message));
            }
        }
    }
}

impl Drop for UpdateLock {
    fn drop(&mut self) {
        // A process that is waiting on the deleted file sees the nonzero length and opens the path again.
        if fs::remove_file(&self.path).is_ok() {
            _ = self.file.set_len(1);
        }
    }
}

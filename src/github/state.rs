//! The files through which the action's steps, which are separate processes, pass their results.

use std::path::PathBuf;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A value that one step stores for a later one.
pub(super) trait StateFile: Serialize + DeserializeOwned {
    const FILE_NAME: &str;
}

/// A directory that is new for each use of the action.
#[derive(Clone, Debug)]
pub struct StateDirectory(pub PathBuf);

impl StateDirectory {
    pub(super) fn write_state<T: StateFile>(&self, value: &T) -> io::Result<()> {
        fs::write(self.0.join(T::FILE_NAME), serde_json::to_vec(value)?)
    }

    /// Returns `None` if the step that writes `T` did not finish.
    pub(super) fn read_state<T: StateFile>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.0.join(T::FILE_NAME)).ok()?).ok()
    }
}

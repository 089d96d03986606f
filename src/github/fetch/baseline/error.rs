//! Why a baseline artifact cannot be used.

use std::io;

use crate::github::client::ApiError;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum ArtifactError {
    Api(ApiError),
    Expired,
    TooLarge {
        max_bytes: u64,
    },
    Corrupt(Corruption),
    /// The runner's disk could not store it.
    Storage(io::ErrorKind),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Corruption {
    DigestMismatch,
    InvalidZip,
    NoFiles,
    TooManyFiles,
    UnreadableEntry,
    PathOutsideArchive,
    DuplicatePath,
}

impl Corruption {
    pub(super) fn get_description(&self) -> &'static str {
        match self {
            Self::DigestMismatch => "its SHA-256 differs from the one that GitHub recorded",
            Self::InvalidZip => "it is not a complete zip file",
            Self::NoFiles => "it contains no file",
            Self::TooManyFiles => "it contains more than 10,000 files",
            Self::UnreadableEntry => "a file in it cannot be decompressed",
            Self::PathOutsideArchive => "a path in it points outside the archive",
            Self::DuplicatePath => "two files in it have the same path",
        }
    }
}

impl From<Corruption> for ArtifactError {
    fn from(corruption: Corruption) -> Self {
        Self::Corrupt(corruption)
    }
}

impl From<io::Error> for ArtifactError {
    fn from(error: io::Error) -> Self {
        Self::Storage(error.kind())
    }
}

impl From<ApiError> for ArtifactError {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

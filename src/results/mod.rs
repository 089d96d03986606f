//! The result directory of `oloproof run`: a manifest, and one subdirectory for each invocation.

mod fingerprint;
mod manifest;
mod read;
mod store;

pub use fingerprint::{ChangedFile, OutputPredicate, TreeSnapshot, WorkingTree};
pub use manifest::{
    InvocationKind, InvocationRecord, InvocationStatus, MANIFEST_FILE_NAME, Manifest,
    read_manifest, write_manifest,
};
pub use read::{list_invocations, read_run};
pub use store::{ResultStore, list_output_files};

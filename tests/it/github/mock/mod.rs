//! A GitHub on loopback: one repository, with the permissions, versions and limits of the real API.
//!
//! With `GITHUB_MOCK_TRANSCRIPTS` set to a directory, it records each exchange there, and `.ci/action`
//! validates them against GitHub's OpenAPI description.

mod git;
mod http;
mod objects;
mod reads;
mod server;
mod state;
mod writes;

pub(crate) use git::{Node, compute_object_id};
pub(crate) use http::Reply;
pub(crate) use objects::build_pull_request;
pub(crate) use server::MockGitHub;
pub(crate) use state::{Artifact, BOT_LOGIN, Fault, REPOSITORY, Run, TOKEN, make_commit_id};

//! Runs the action and the workflows under act. These tests need more than Rust, so they are ignored
//! unless `.ci/action` runs them.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod binary;
mod commands;
mod decisions;
mod model;
mod network;
mod pipeline;
mod release;
mod released_workflows;
mod rerun;
mod runner;
mod scenario;
mod single_job;

#[allow(dead_code, reason = "the tests of the binary use the rest")]
#[path = "../it/github/fixtures.rs"]
mod fixtures;
#[allow(
    dead_code,
    unused_imports,
    reason = "the tests of the binary use the rest"
)]
#[path = "../it/github/mock/mod.rs"]
mod mock;
#[allow(dead_code, reason = "the tests of the binary use the rest")]
#[path = "../it/support.rs"]
mod support;

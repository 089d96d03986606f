//! `oloproof github`, run as a job would run it, against a mock of GitHub.

mod approvals;
mod base_policy;
mod baseline;
#[cfg(unix)]
mod evaluation;
mod events;
mod faults;
mod fixtures;
mod job;
mod mock;
mod protected_paths;
mod publishing;
mod workflows;

//! Detects an evaluation that was repeated after its results had been blocked.
//!
//! A draw is one sequence of rounds: resuming continues it, and starting again makes a new one.

mod evidence;
mod history;
mod record;

pub(super) use evidence::{Evidence, classify_evidence};
pub(super) use history::{find_blocked_draw, is_only_draw};
pub(super) use record::DrawRecord;

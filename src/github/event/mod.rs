//! The event that started the job: its commit, its base branch and its checkout.

mod base;
mod checkout;
mod context;
mod lookup;
mod payload;

pub(super) use base::{Base, CommitRange};
pub(super) use checkout::Checkout;
pub(super) use context::{Context, Subject};
pub(super) use lookup::complete_context;
pub(super) use payload::read_context;

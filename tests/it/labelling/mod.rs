//! The `labels` commands, and the effect of their labels on the gate.

mod compatibility;
mod export;
mod import;
mod overrides;
mod rubrics;
mod support;

//! Waivers, and the command that adds them.

mod command;
mod decisions;

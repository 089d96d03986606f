//! The integration tests, as one binary so that they link once.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod architecture;
mod calibration;
mod commands;
mod docs;
mod faults;
mod gate;
mod github;
mod labelling;
mod native;
mod pages;
mod properties;
mod reports;
mod runner;
mod runs;
mod stats;
mod support;
mod tables;
mod waivers;

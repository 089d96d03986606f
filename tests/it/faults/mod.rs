//! Regression tests for wrong decisions, lost files and leaks under default settings.
//!
//! Each test runs the binary in a copy of one directory of `tests/fixtures/faults`. Its doc comment
//! describes the input, and the wrong result that a naive reading gives.

mod baseline;
mod data_loss;
mod dependence;
mod exports;
mod fixture;
mod format;
mod identity;
mod judge;
mod leak;
mod maintenance;
mod meaning;
mod no_check;
mod no_reply;
mod properties;
mod retries;
mod rounds;
mod selection;

//! A release gate for AI systems. Data flows one way: read, decide, explain, render, publish.

pub mod atomic_write;
pub mod cli;
pub mod decision;
pub mod diagnostic;
pub mod digest;
pub mod explain;
pub mod gate;
pub mod github;
pub mod init;
pub mod input;
pub mod job;
pub mod judge;
pub mod labels;
pub mod plan;
pub mod policy;
pub mod render;
pub mod report;
pub mod results;
pub mod run;
pub mod runner;
pub mod stats;
pub mod text;

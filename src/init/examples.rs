//! The examples that are built into the binary.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Example {
    /// Two runs, a validated judge and a comparison that passes
    #[default]
    SecondOpinion,
    /// A promptfoo red team that is blocked
    RedTeam,
    /// Microsoft Foundry's safety evaluators, allowed with a warning
    FoundrySafety,
}

macro_rules! include_files {
    ($directory:literal: $($name:literal),+) => {
        &[$(($name, include_bytes!(concat!("../../examples/", $directory, "/", $name)))),+]
    };
}

impl Example {
    /// The name and content of each file.
    pub fn get_files(self) -> &'static [(&'static str, &'static [u8])] {
        match self {
            Self::SecondOpinion => {
                include_files!("second-opinion": "release.yaml", "labels.csv", "before.csv", "after.csv", "before.jsonl")
            }
            Self::RedTeam => {
                include_files!("red-team": "release.yaml", "labels.csv", "results.jsonl")
            }
            Self::FoundrySafety => {
                include_files!("foundry-safety": "release.yaml", "labels.csv", "results.jsonl")
            }
        }
    }

    /// The command that gates the example from its directory.
    pub fn get_command(self) -> &'static str {
        match self {
            Self::SecondOpinion => {
                "oloproof scores import before.csv after.csv --policy release.yaml"
            }
            Self::RedTeam | Self::FoundrySafety => "oloproof gate results.jsonl",
        }
    }
}

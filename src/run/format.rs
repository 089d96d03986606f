//! The file formats that a run can come from.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// Defines [`Format`]. Each variant has the name that `--from` takes and a one-line description.
macro_rules! define_formats {
    ($(#[doc = $description:literal] $variant:ident = $name:literal,)+) => {
        /// The tool that wrote a file.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
        pub enum Format {
            $(#[doc = $description] #[serde(rename = $name)] $variant,)+
        }

        impl Format {
            /// Every format, in the order in which reports list suites.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            pub fn get_description(self) -> &'static str {
                match self {
                    $(Self::$variant => $description.trim_ascii_start(),)+
                }
            }
        }
    };
}

define_formats! {
    /// A score file or a wide table, in CSV, TSV or JSONL
    Scores = "scores",
    /// promptfoo's JSONL, JSON or CSV
    Promptfoo = "promptfoo",
    /// Microsoft Foundry's output items, evaluate() JSON or red-team scan
    Foundry = "foundry",
    /// garak's report.jsonl
    Garak = "garak",
    /// An Inspect log, .eval or .json
    Inspect = "inspect",
    /// A DeepEval test run
    Deepeval = "deepeval",
    /// Braintrust's experiment events
    Braintrust = "braintrust",
    /// OpenAI Evals' output items
    OpenaiEvals = "openai-evals",
    /// JUnit XML
    Junit = "junit",
    /// lm-evaluation-harness samples
    LmEval = "lm-eval",
}

impl Format {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|format| format.as_str() == name)
    }

    /// Whether an attempt can be left out with no sign in the file, as when a harness crashes before
    /// it writes the row. promptfoo numbers its rows, and lets a test set its own number of repeats.
    pub fn can_omit_attempts(self) -> bool {
        self != Self::Promptfoo
    }

    /// Every format that is a tool's own export.
    pub fn iter_tools() -> impl Iterator<Item = Self> {
        Self::ALL
            .iter()
            .copied()
            .filter(|&format| format != Self::Scores)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

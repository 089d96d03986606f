//! Stable error codes. A variant's doc comment is its row in `docs/errors.md`.

/// Defines one group of codes, each with its released spelling and its description.
macro_rules! define_error_codes {
    ($group:ident { $($(#[doc = $description:literal])* $variant:ident = $name:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $group {
            $($(#[doc = $description])* $variant,)+
        }

        impl $group {
            /// The spelling and description of each code, in the order of the variants.
            pub const DESCRIPTIONS: &[(&str, &str)] = &[$(($name, concat!($($description),*)),)+];

            pub fn as_str(self) -> &'static str {
                Self::DESCRIPTIONS[self as usize].0
            }
        }
    };
}

mod command;
mod export;
mod gate;
mod github;
mod labels;
mod output;
mod policy;
mod runner;
mod table;

pub use command::CommandCode;
pub use export::ExportCode;
pub use gate::GateCode;
pub use github::GithubCode;
pub use labels::LabelsCode;
pub use output::OutputCode;
pub use policy::PolicyCode;
pub use runner::RunnerCode;
pub use table::TableCode;

/// Defines [`ErrorCode`] as the union of the groups.
macro_rules! define_code_union {
    ($($variant:ident($group:ident) = $title:literal,)+) => {
        /// The stable identifier of an error.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum ErrorCode {
            $($variant($group),)+
        }

        impl ErrorCode {
            /// Each group's title in the manual, with its codes and their descriptions.
            pub const GROUPS: &[(&str, &[(&str, &str)])] = &[$(($title, $group::DESCRIPTIONS),)+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant(code) => code.as_str(),)+
                }
            }
        }

        $(impl From<$group> for ErrorCode {
            fn from(code: $group) -> Self {
                Self::$variant(code)
            }
        })+
    };
}

define_code_union! {
    Command(CommandCode) = "The command line",
    Gate(GateCode) = "A policy that does not fit the run",
    Policy(PolicyCode) = "The policy file",
    Table(TableCode) = "Result files and tables",
    Export(ExportCode) = "A tool's export",
    Labels(LabelsCode) = "Labels files and sheets",
    Output(OutputCode) = "Written files and `show`",
    Github(GithubCode) = "The GitHub action",
    Runner(RunnerCode) = "`run`, `init` and `plan`",
}

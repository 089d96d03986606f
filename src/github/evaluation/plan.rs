//! What the step with the token tells the step without it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::github::fetch::baseline::BaselineLookup;
use crate::github::state::StateFile;

#[derive(Serialize, Deserialize)]
pub(super) struct EvaluationPlan {
    /// The directory that is restored, cached, uploaded and decided on.
    pub(super) results_directory: PathBuf,
    /// `None` if the workflow names its own baseline files.
    pub(super) baseline: Option<BaselineLookup>,
    /// The name under which to upload the results, if they are the branch's next baseline.
    pub(super) upload_name: Option<String>,
    /// A scheduled run measures the drift of hosted models, so it never reuses the baseline.
    pub(super) is_scheduled: bool,
    pub(super) has_details: bool,
}

impl StateFile for EvaluationPlan {
    const FILE_NAME: &str = "plan.json";
}

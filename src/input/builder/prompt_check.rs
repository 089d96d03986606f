//! Keeps runs of different prompt templates from being pooled as one system.

use foldhash::HashMap;

use crate::diagnostic::{Diagnostic, ExportCode};

/// The cases that one file ran on one system with one prompt template.
pub(super) struct PromptUsage {
    pub(super) path: String,
    pub(super) system_index: usize,
    pub(super) template_digest: u64,
    /// The suite's case index for each attempt.
    pub(super) cases: Vec<u32>,
}

/// Refuses a file if other files run more than half of its attempts' cases with another template.
///
/// The shards of one suite may each have their own template, and a few cases in common.
pub(super) fn check_prompt_usage(usages: &[PromptUsage]) -> Result<(), Diagnostic> {
    if usages
        .iter()
        .all(|usage| usage.template_digest == usages[0].template_digest)
    {
        return Ok(());
    }
    // By system and case, the only template, or `None` if there are several.
    let mut templates: HashMap<(usize, u32), Option<u64>> = HashMap::default();
    for usage in usages {
        let digest = Some(usage.template_digest);
        for &case in &usage.cases {
            let only_template = templates
                .entry((usage.system_index, case))
                .or_insert(digest);
            if *only_template != digest {
                *only_template = None;
            }
        }
    }
    for usage in usages {
        let conflict_count = usage
            .cases
            .iter()
            .filter(|&&case| templates[&(usage.system_index, case)].is_none())
            .count();
        if conflict_count * 2 > usage.cases.len() {
            return Err(Diagnostic::new(
                ExportCode::UnnamedPrompts,
                "other files run most of this file's cases with another prompt",
            )
            .with_help(
                "give each prompt a one-word `label`, so that each is decided on its own; if one \
                 is the older run, pass it with `--baseline`",
            )
            .in_file(&usage.path));
        }
    }
    Ok(())
}

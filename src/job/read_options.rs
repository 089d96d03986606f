//! What a policy tells the readers.

use std::path::Path;

use super::request::Job;
use crate::gate::BREAKDOWN_TAGS;
use crate::input::Options;
use crate::policy::Policy;
use crate::run::BASE_ATTACK;
use crate::run::names::{CLUSTER_TAG, format_verdict_name, normalize_name};
use crate::text::are_details_enabled;

/// `name` as a policy spells it, and as a table's header does.
pub(super) fn list_spellings(name: &str) -> [String; 2] {
    [name.to_owned(), normalize_name(name)]
}

/// The options that read the files of `job` for `policy`.
pub fn build_input_options(job: &Job, policy: &Policy) -> Options {
    let options = Options {
        format: job.from,
        judge: job.judge.clone(),
        scale: job.scale,
        allows_repeats: job.allows_repeats,
        keeps_selectors: job.keeps_selectors,
        // A retry fills a grader error only if its answer is the same. A result directory may hold retries.
        keeps_transcripts: are_details_enabled()
            || !job.retries.is_empty()
            || job
                .scores
                .iter()
                .chain(&job.baseline)
                .any(|path| Path::new(path).is_dir()),
        ..Options::default()
    };
    build_read_options(policy, options)
}

/// Adds to `options` the tags and metric declarations of `policy`.
pub fn build_read_options(policy: &Policy, mut options: Options) -> Options {
    for (name, spec) in &policy.metrics {
        if spec.value.deterministic {
            options
                .deterministic
                .extend([name.clone(), format_verdict_name(name)]);
        }
    }
    options.numbers = policy.iter_score_names().flat_map(list_spellings).collect();
    let breakdown_tags = BREAKDOWN_TAGS
        .into_iter()
        .filter(|name| !is_named_as_metric(policy, name));
    let tags = policy
        .iter_tag_names()
        .chain([CLUSTER_TAG, BASE_ATTACK])
        .chain(breakdown_tags);
    options.tags = Some(tags.flat_map(list_spellings).collect());
    options
}

fn is_named_as_metric(policy: &Policy, name: &str) -> bool {
    policy.metrics.contains_key(name)
        || policy.rules.iter().any(|rule| rule.metric.value == name)
        || policy.iter_score_names().any(|score| score == name)
}

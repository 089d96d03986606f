//! Finds tag values that look alike and are different.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::input::options::Options;
use crate::run::{InputNotice, Suite, Tag};

/// A tag with more values than this holds ids, which may legitimately differ only in letter case.
const MAX_VALUES: usize = 2_000;

/// Adds a notice for each tag that the policy names and that has two such values.
pub(crate) fn report_confusable_values(options: &Options, suite: &mut Suite) {
    for (name, tag) in &suite.tags {
        if options.is_named_tag(name)
            && tag.values.len() <= MAX_VALUES
            && let Some(values) = find_confusable_pair(tag)
        {
            let tag = name.clone();
            suite
                .notices
                .insert(InputNotice::ConfusableTagValues { tag, values });
        }
    }
}

fn find_confusable_pair(tag: &Tag) -> Option<[String; 2]> {
    let mut values: Vec<&str> = tag.values.iter().collect();
    values.sort_unstable();
    let mut values_by_skeleton = HashMap::default();
    for value in values {
        if let Some(earlier_value) = values_by_skeleton.insert(compute_skeleton(value), value) {
            return Some([earlier_value.to_owned(), value.to_owned()]);
        }
    }
    None
}

/// `value` in lower case and NFKC, without trailing full stops.
pub(crate) fn compute_skeleton(value: &str) -> String {
    value
        .trim_end_matches('.')
        .nfkc()
        .flat_map(char::to_lowercase)
        .collect()
}

//! Finds the array of rows in a JSON document.

use foldhash::HashSet;
use memchr::memmem;
use serde_json::Value as JsonValue;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::Header;
use crate::input::formats::scores::columns::{
    FALLBACK_ID_NAMES, ID_NAMES, SECONDARY_ID_NAMES, is_item_id_name,
};
use crate::input::formats::scores::dialect::Dialect;
use crate::input::formats::scores::json_batch::{RowBatch, RowGroup};
use crate::input::formats::scores::text_columns::TextColumns;
use crate::input::json::{Json, KeyPaths};
use crate::run::Suite;
use crate::text::quote_result_name;

/// The keys that say that an array holds every row, from the most to the least preferred.
const ROW_ARRAY_KEYS: [&str; 15] = [
    "results",
    "rows",
    "cases",
    "samples",
    "records",
    "items",
    "examples",
    "scores",
    "data",
    "test_cases",
    "per_case",
    "per_question",
    "per_query",
    "per_sample",
    "detailed_results",
];
/// An array whose key has one of these may hold only the rows with one outcome.
const OUTCOME_WORDS: [&str; 7] = ["pass", "success", "correct", "best", "top", "fail", "worst"];
/// An array whose key has one of these may list cases that did not run, in any form.
const CRASH_WORDS: [&str; 5] = ["error", "skip", "crash", "exception", "timeout"];

/// Keys that a row has as often as the summary of a document does.
const ROW_MEMBER_NAMES: [&str; 7] = [
    "name", "ok", "pass", "passed", "success", "correct", "score",
];

/// The keys that lead from a document to its array of rows.
#[derive(Clone, Debug)]
pub(super) struct RowArray {
    pub(super) path: Vec<String>,
    /// Whether its key is one of [`ROW_ARRAY_KEYS`], so that other arrays may be ignored.
    is_named: bool,
}

fn make_header(keys: impl IntoIterator<Item = String>) -> Header {
    Header::new(keys.into_iter().collect(), b',', 1)
}

/// Whether an object with the keys in `header` has an id or an input.
fn has_case_key(header: &Header) -> bool {
    header.find_first_column(&ID_NAMES).is_some()
        || header.find_first_column(&SECONDARY_ID_NAMES).is_some()
        || !TextColumns::from_header(header, Dialect::Generic)
            .inputs
            .is_empty()
}

fn contains_any_word(path: &str, words: &[&str]) -> bool {
    let path = path.to_lowercase();
    words.iter().any(|word| path.contains(word))
}

fn is_subset_name(path: &str) -> bool {
    contains_any_word(path, &OUTCOME_WORDS) || contains_any_word(path, &CRASH_WORDS)
}

fn is_row(header: &Header) -> bool {
    header.get_names().iter().any(|key| is_item_id_name(key))
        || has_case_key(header)
        || header
            .find_first_column(&["test_name", "test_case", "test", "trace_id"])
            .is_some()
}

/// The array under a usual key, or else the first whose objects have an id or an input. `paths` are
/// those of `head`. `None` if the object may itself be a row, whose array holds its steps or sources.
pub(super) fn find_row_array(head: &[u8], paths: &KeyPaths) -> Option<RowArray> {
    let header = make_header(paths.get_top_level_keys().to_vec());
    let may_be_row = is_row(&header) || header.find_first_column(&ROW_MEMBER_NAMES).is_some();
    let has_several_objects = [&b"}\n{"[..], b"}\r\n{"]
        .iter()
        .any(|boundary| memmem::find(head, boundary).is_some());
    if has_case_key(&header) || has_several_objects && may_be_row {
        return None;
    }
    let list_element_keys = |path: &str| -> Vec<String> {
        let prefix = format!("/{path}/[]/");
        let keys = paths.iter_suffixes(&prefix);
        keys.filter(|key| !key.starts_with("[]"))
            .map(str::to_owned)
            .collect()
    };
    if let Some(key) = ROW_ARRAY_KEYS
        .into_iter()
        .find(|key| !list_element_keys(key).is_empty())
    {
        return Some(RowArray {
            path: vec![key.to_owned()],
            is_named: true,
        });
    }
    if has_several_objects || may_be_row {
        return None;
    }
    let path = paths
        .iter_suffixes("/")
        .filter_map(|path| path.strip_suffix("/[]"))
        .filter(|path| !path.contains("[]"))
        .filter(|path| !is_subset_name(path))
        .find(|path| is_row(&make_header(list_element_keys(path))))?;
    Some(RowArray {
        path: path.split('/').map(str::to_owned).collect(),
        is_named: false,
    })
}

/// An array of rows that is not the document's [`RowArray`].
pub(super) struct OtherArray {
    /// Its keys, joined by dots.
    pub(super) path: String,
    rows: Vec<JsonValue>,
}

/// Each array of rows in `value`, outside any other array. Under one of [`CRASH_WORDS`], so is any
/// other array, and an object of messages by id.
pub(super) fn collect_other_arrays(value: JsonValue) -> Vec<OtherArray> {
    let JsonValue::Object(members) = value else {
        return Vec::new();
    };
    let mut arrays = Vec::new();
    for (path, member) in members {
        let lists_crashes = contains_any_word(&path, &CRASH_WORDS);
        let rows: Vec<JsonValue> =
            match member {
                JsonValue::Array(rows) if lists_crashes || starts_with_row(&rows) => rows,
                JsonValue::Object(messages)
                    if lists_crashes && messages.values().all(JsonValue::is_string) =>
                {
                    messages.keys().map(|id| id.as_str().into()).collect()
                }
                member => {
                    arrays.extend(collect_other_arrays(member).into_iter().map(|inner| {
                        OtherArray {
                            path: format!("{path}.{}", inner.path),
                            ..inner
                        }
                    }));
                    continue;
                }
            };
        if !rows.is_empty() {
            arrays.push(OtherArray { path, rows });
        }
    }
    arrays
}

fn starts_with_row(rows: &[JsonValue]) -> bool {
    let first_row = rows.first().and_then(JsonValue::as_object);
    first_row.is_some_and(|row| is_row(&make_header(row.keys().cloned())))
}

impl OtherArray {
    /// Whether `suite` has the id or the input of every row.
    fn has_only_known_cases(&self, suite: &Suite) -> Result<bool, Diagnostic> {
        let cases = 0..suite.cases.len() as u32;
        let digests: HashSet<u64> = cases
            .filter_map(|case| suite.get_input_digest(case))
            .collect();
        let mut batch = RowBatch::default();
        for row in &self.rows {
            let text = match row {
                JsonValue::Object(_) => row.to_string(),
                id => format!(r#"{{"id":{id}}}"#),
            };
            batch.add_object(&Json::new(&text, 1))?;
        }
        Ok(batch.groups.into_iter().all(|RowGroup { keys, rows }| {
            let header = make_header(keys);
            let id_names = [&ID_NAMES[..], &SECONDARY_ID_NAMES, &FALLBACK_ID_NAMES].concat();
            let mut names = header.get_names().iter();
            let id_column = header
                .find_first_column(&id_names)
                .or_else(|| names.position(|name| is_item_id_name(name)));
            let text = TextColumns::from_header(&header, Dialect::Generic);
            rows.iter().all(|row| {
                let digest = text.compute_input_digest(&row);
                suite
                    .cases
                    .find_id(row.get_optional_cell(id_column))
                    .is_some()
                    || digest.is_some_and(|digest| digests.contains(&digest))
            })
        }))
    }
}

impl RowArray {
    /// Refuses `others` if this array may be the wrong one, or if they list cases
    /// that `suite`, which has this array's rows, lacks.
    pub(super) fn check_others(
        &self,
        others: &[OtherArray],
        suite: &Suite,
    ) -> Result<(), Diagnostic> {
        for other in others {
            let may_hold_cases =
                is_subset_name(&other.path) || ROW_ARRAY_KEYS.contains(&other.path.as_str());
            if !self.is_named || may_hold_cases && !other.has_only_known_cases(suite)? {
                let message = format!(
                    "this document has rows under {}, and others under {}",
                    quote_result_name(&self.path.join(".")),
                    quote_result_name(&other.path)
                );
                return Err(Diagnostic::new(TableCode::AmbiguousArray, message).with_help(
                    "put a row for every case, even one that failed to run, in one array under `results`; \
                     if the arrays are of different systems, give each row a `system`",
                ));
            }
        }
        Ok(())
    }
}

//! The `oloproof_` columns, in which `scores convert` keeps what the other columns cannot express.
//!
//! These types are a file format: fields may be added, but not renamed or removed.

use std::collections::BTreeMap;
use std::ops::Not;

use memchr::memmem;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::Row;
use crate::input::formats::scores::cell_text::parse_name;
use crate::input::formats::scores::columns::{ColumnResolver, ScoreColumn};
use crate::input::io::limits;
use crate::run::{
    AnswerDigests, Format, Grader, InputNotice, Judge, MetricKind, MetricMetadata, MetricRole,
    MissingReason, PartialRunCause, Safety, Suite, System,
};
use crate::text::quote_name;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MetricExtension {
    /// For a metric that has no value to show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<MetricKind>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) thresholds: Vec<f64>,
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) has_unstated_threshold: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) safety: Option<Safety>,
    /// Each name and version, where one `judge` cell cannot hold them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) judges: Vec<(String, Option<String>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) role: Option<MetricRole>,
}

impl MetricExtension {
    pub(super) fn apply_to_metadata(mut self, metadata: &mut MetricMetadata) {
        self.thresholds.sort_by(f64::total_cmp);
        metadata.kind = self.kind;
        metadata.thresholds = self.thresholds;
        metadata.has_unstated_threshold = self.has_unstated_threshold;
        metadata.safety = self.safety;
        metadata.role = self.role;
        if !self.judges.is_empty() {
            let judges = self
                .judges
                .into_iter()
                .map(|(name, version)| Judge { name, version });
            let panel = Grader::Model(judges.collect());
            metadata
                .grader
                .get_or_insert(Grader::Code)
                .merge_grader(&panel);
        }
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RunExtension {
    /// Of the original export. It is always written, so the column marks every converted file.
    pub(super) format: Option<String>,
    #[serde(rename = "absent", skip_serializing_if = "Option::is_none")]
    pub(super) absent_case_count: Option<u64>,
    #[serde(rename = "partial", skip_serializing_if = "Vec::is_empty")]
    pub(super) partial_causes: Vec<PartialRunCause>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notices: Vec<InputNotice>,
    /// By tag, a case whose rows disagreed on it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) conflicts: BTreeMap<String, String>,
    /// The tags that have no values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) dependence_tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unlinked_variant_tag: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) findings: Vec<Findings>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Findings {
    pub(super) system: Option<String>,
    pub(super) metric: String,
    pub(super) counts: BTreeMap<String, u64>,
}

impl RunExtension {
    fn apply_to_suite(self, suite: &mut Suite) -> Result<(), Diagnostic> {
        let added_count = self.absent_case_count.unwrap_or(0);
        suite.absent_case_count = suite.absent_case_count.saturating_add(added_count);
        if suite.absent_case_count > u64::from(u32::MAX) {
            return Err(make_edit_error(ScoreColumn::Run));
        }
        suite.partial_causes.extend(self.partial_causes);
        suite.notices.extend(self.notices);
        for name in self
            .tags
            .iter()
            .chain(&self.dependence_tags)
            .chain(&self.unlinked_variant_tag)
        {
            suite.get_or_add_tag(name);
        }
        suite.dependence_tags.extend(self.dependence_tags);
        if self.unlinked_variant_tag.is_some() {
            suite.unlinked_variant_tag = self.unlinked_variant_tag;
        }
        for (name, case_id) in self.conflicts {
            let case = suite.cases.intern_name(&case_id);
            suite
                .get_or_add_tag(&name)
                .conflicting_case
                .get_or_insert(case);
        }
        for findings in self.findings {
            let system = suite.get_or_add_system(findings.system.as_deref())?;
            let system = &mut suite.systems[system];
            let metric = system.get_or_add_metric(&findings.metric, &MetricMetadata::default())?;
            for (finding, count) in findings.counts {
                let total = system.metrics[metric].findings.entry(finding).or_default();
                *total = total.saturating_add(count);
            }
        }
        Ok(())
    }
}

/// The extension columns whose cells differ from row to row.
#[derive(Default, PartialEq)]
pub(super) struct ExtensionColumns {
    missing_reason: Option<usize>,
    location: Option<usize>,
    input_digest: Option<usize>,
    rubric_digest: Option<usize>,
    answer_id: Option<usize>,
    answer_digest: Option<usize>,
    reply_status: Option<usize>,
    cached: Option<usize>,
    tags: Option<usize>,
    run: Option<usize>,
    pub(super) declares: Option<usize>,
}

impl ExtensionColumns {
    /// `None` if the table has none of them.
    pub(super) fn claim_columns(
        resolver: &mut ColumnResolver<'_>,
    ) -> Result<Option<Self>, Diagnostic> {
        let columns = Self {
            missing_reason: resolver.claim_column(ScoreColumn::MissingReason)?,
            location: resolver.claim_column(ScoreColumn::Location)?,
            input_digest: resolver.claim_column(ScoreColumn::InputDigest)?,
            rubric_digest: resolver.claim_column(ScoreColumn::RubricDigest)?,
            answer_id: resolver.claim_column(ScoreColumn::AnswerId)?,
            answer_digest: resolver.claim_column(ScoreColumn::AnswerDigest)?,
            reply_status: resolver.claim_column(ScoreColumn::ReplyStatus)?,
            cached: resolver.claim_column(ScoreColumn::Cached)?,
            tags: resolver.claim_column(ScoreColumn::Tags)?,
            run: resolver.claim_column(ScoreColumn::Run)?,
            declares: resolver.claim_column(ScoreColumn::Declares)?,
        };
        Ok((columns != Self::default()).then_some(columns))
    }

    pub(super) fn parse_missing_reason(
        &self,
        row: &Row<'_>,
    ) -> Result<Option<MissingReason>, Diagnostic> {
        parse_variant(
            row.get_optional_cell(self.missing_reason),
            ScoreColumn::MissingReason,
        )
    }

    /// Records what `row` says about its case and about the run.
    pub(super) fn read_case_cells(
        &self,
        row: &Row<'_>,
        case: u32,
        suite: &mut Suite,
    ) -> Result<(), Diagnostic> {
        let location = row.get_optional_cell(self.location);
        if !location.is_empty() {
            let entry = suite.case_locations.entry(case);
            entry.or_insert_with(|| parse_name(location).into_owned());
        }
        let digest_cell = row.get_optional_cell(self.input_digest);
        if let Some(digest) = parse_digest(digest_cell, ScoreColumn::InputDigest)? {
            suite.set_input_digest(case, digest);
        }
        let tags: Option<BTreeMap<String, Vec<String>>> =
            parse_json(row.get_optional_cell(self.tags), ScoreColumn::Tags)?;
        for (name, values) in tags.unwrap_or_default() {
            if values.len() > limits::MAX_TAG_VALUES {
                return Err(limits::make_metadata_limit_error(&name));
            }
            suite.get_or_add_tag(&name).set_values(case, &values);
        }
        match parse_json::<RunExtension>(row.get_optional_cell(self.run), ScoreColumn::Run)? {
            Some(extension) => extension.apply_to_suite(suite),
            None => Ok(()),
        }
    }

    /// Records what `row` says about `attempt`, and about the metric with index `metric` on it.
    pub(super) fn read_attempt_cells(
        &self,
        row: &Row<'_>,
        attempt: u32,
        metric: usize,
        system: &mut System,
    ) -> Result<(), Diagnostic> {
        let status_cell = row.get_optional_cell(self.reply_status);
        if let Some(status) = parse_variant(status_cell, ScoreColumn::ReplyStatus)? {
            system.set_reply_status(attempt, status);
        }
        if row.parse_verdict(self.cached)? == Some(true) {
            system.cached_attempts.insert(attempt);
        }
        let id_cell = row.get_optional_cell(self.answer_id);
        if let Some(id) = parse_digest(id_cell, ScoreColumn::AnswerId)? {
            let text_cell = row.get_optional_cell(self.answer_digest);
            let text = parse_digest(text_cell, ScoreColumn::AnswerDigest)?;
            system.transcripts.get_or_insert(attempt).digests = Some(AnswerDigests { id, text });
        }
        let digest_cell = row.get_optional_cell(self.rubric_digest);
        if let Some(digest) = parse_digest(digest_cell, ScoreColumn::RubricDigest)? {
            system.metrics[metric]
                .rubric_digests
                .insert(attempt, digest);
        }
        Ok(())
    }
}

fn get_first_line(head: &[u8]) -> &[u8] {
    &head[..memchr::memchr(b'\n', head).unwrap_or(head.len())]
}

/// Whether `scores convert` wrote the file that starts with `head`.
pub fn is_converted_file(head: &[u8]) -> bool {
    let line = get_first_line(head);
    (line.starts_with(b"case_id") || line.starts_with(b"{\"case_id\":"))
        && memmem::find(line, ScoreColumn::Run.as_str().as_bytes()).is_some()
}

/// The format that the JSONL score file that starts with `head` was converted from.
pub(crate) fn find_original_format(head: &[u8]) -> Option<Format> {
    let row: serde_json::Value = serde_json::from_slice(get_first_line(head)).ok()?;
    let name = row[ScoreColumn::Run.as_str()]["format"].as_str()?;
    Format::ALL
        .iter()
        .copied()
        .find(|format| format.as_str() == name)
}

/// The prefix keeps a spreadsheet from converting a digest such as `12e4…` to a number.
pub(super) fn format_digest(digest: u64) -> String {
    format!("x{digest:016x}")
}

fn parse_digest(cell: &str, column: ScoreColumn) -> Result<Option<u64>, Diagnostic> {
    match cell
        .strip_prefix('x')
        .map(|digits| u64::from_str_radix(digits, 16))
    {
        Some(Ok(digest)) if cell.len() == 17 => Ok(Some(digest)),
        _ if cell.is_empty() => Ok(None),
        _ => Err(make_edit_error(column)),
    }
}

fn parse_variant<T: DeserializeOwned>(
    cell: &str,
    column: ScoreColumn,
) -> Result<Option<T>, Diagnostic> {
    if cell.is_empty() {
        return Ok(None);
    }
    let deserializer: StrDeserializer<'_, ValueError> = cell.into_deserializer();
    T::deserialize(deserializer)
        .map(Some)
        .map_err(|_| make_edit_error(column))
}

pub(super) fn parse_json<T: DeserializeOwned>(
    cell: &str,
    column: ScoreColumn,
) -> Result<Option<T>, Diagnostic> {
    if cell.is_empty() {
        return Ok(None);
    }
    serde_json::from_str(cell)
        .map(Some)
        .map_err(|_| make_edit_error(column))
}

pub(super) fn make_edit_error(column: ScoreColumn) -> Diagnostic {
    let message = format!(
        "{} is not as `scores convert` writes it",
        quote_name(column.as_str())
    );
    Diagnostic::new(TableCode::EditedColumn, message)
        .with_help("convert the original export again, with this version")
}

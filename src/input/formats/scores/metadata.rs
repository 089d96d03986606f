//! The columns that say which system a row belongs to, and how it was measured.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::diagnostic::{Diagnostic, GateCode, TableCode};
use crate::digest::compute_stable_digest;
use crate::input::builder::redaction::redact_secrets;
use crate::input::csv::{
    NumberParser, Row, Rows, describe_cell, is_blank, unescape_from_spreadsheet,
};
use crate::input::formats::scores::cell_text::parse_name;
use crate::input::formats::scores::columns::{ColumnResolver, ScoreColumn};
use crate::input::formats::scores::dialect::Dialect;
use crate::input::formats::scores::extension::{MetricExtension, parse_json};
use crate::input::io::limits;
use crate::input::json::parse_literal;
use crate::input::options::Options;
use crate::run::{Grader, Judge, MetricMetadata, Polarity, Scale, System};
use crate::text::quote_result_name;

/// Names of the system's column in a table without `system`.
const MODEL_NAMES: [&str; 3] = ["model", "model_name", "model_id"];

pub(super) struct MetadataColumns {
    system: Option<usize>,
    /// The names in a converted file have had their secrets removed already.
    redacts_system: bool,
    score_min: Option<usize>,
    score_max: Option<usize>,
    judge: Option<usize>,
    judge_version: Option<usize>,
    deterministic: Option<usize>,
    better: Option<usize>,
    extension: Option<usize>,
    /// Those of the above that the table has, and the criterion.
    key_columns: Vec<usize>,
}

impl MetadataColumns {
    pub(super) fn claim_columns(
        resolver: &mut ColumnResolver<'_>,
        criterion: Option<usize>,
        dialect: Dialect,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let mut system = resolver.claim_column(ScoreColumn::System)?;
        if system.is_none()
            && dialect != Dialect::Converted
            && let Some(column) = resolver.header.find_first_column(&MODEL_NAMES)
            && !options.is_named_tag(&resolver.header.get_names()[column])
        {
            resolver.claim_index(column);
            system = Some(column);
        }
        let score_min = resolver.claim_column(ScoreColumn::ScoreMin)?;
        let score_max = resolver.claim_column(ScoreColumn::ScoreMax)?;
        let judge = resolver.claim_column(ScoreColumn::Judge)?;
        let judge_version = resolver.claim_column(ScoreColumn::JudgeVersion)?;
        let deterministic = resolver.claim_column(ScoreColumn::Deterministic)?;
        let better = resolver.claim_column(ScoreColumn::Better)?;
        let extension = resolver.claim_column(ScoreColumn::Metric)?;
        let key_columns = [
            criterion,
            system,
            score_min,
            score_max,
            judge,
            judge_version,
            deterministic,
            better,
            extension,
        ];
        Ok(Self {
            system,
            redacts_system: dialect != Dialect::Converted,
            score_min,
            score_max,
            judge,
            judge_version,
            deterministic,
            better,
            extension,
            key_columns: key_columns.into_iter().flatten().collect(),
        })
    }

    pub(super) fn parse_system_name(&self, row: &Row<'_>) -> Option<String> {
        let cell = row.get_optional_cell(self.system);
        if cell.is_empty() {
            return None;
        }
        // An object holds settings, which may differ on every row.
        let name = match Some(cell)
            .filter(|cell| cell.starts_with('{'))
            .and_then(parse_literal)
        {
            Some(settings) if self.redacts_system => {
                let mut keys = MODEL_NAMES.into_iter().chain(["name", "id"]);
                keys.find_map(|key| settings[key].as_str())?
                    .to_owned()
                    .into()
            }
            _ => parse_name(cell),
        };
        let redacted_name = redact_secrets(&name);
        if !self.redacts_system || redacted_name == name {
            return Some(name.into_owned());
        }
        // The digest keeps apart two systems that differ only in the part that was removed.
        Some(format!(
            "{redacted_name}#{:06x}",
            compute_stable_digest([name]) >> 40
        ))
    }

    /// What `row` says about its metric, apart from the kind of its value.
    pub(super) fn parse_metadata(
        &self,
        row: &Row<'_>,
        numbers: &mut NumberParser,
        options: &Options,
    ) -> Result<MetricMetadata, Diagnostic> {
        let mut metadata = MetricMetadata {
            scale: self.parse_scale(row, numbers)?,
            polarity: self.parse_polarity(row)?,
            grader: Some(self.parse_grader(row, options)?),
            ..MetricMetadata::default()
        };
        let cell = row.get_optional_cell(self.extension);
        if let Some(extension) = parse_json::<MetricExtension>(cell, ScoreColumn::Metric)? {
            extension.apply_to_metadata(&mut metadata);
        }
        Ok(metadata)
    }

    fn parse_scale(
        &self,
        row: &Row<'_>,
        numbers: &mut NumberParser,
    ) -> Result<Option<Scale>, Diagnostic> {
        let mut bounds = [None, None];
        for (bound, column) in bounds.iter_mut().zip([self.score_min, self.score_max]) {
            if let Some(column) = column {
                *bound = numbers.parse_cell(row, column)?;
            }
        }
        let message = match bounds {
            [None, None] => return Ok(None),
            [Some(low), Some(high)] if low < high && (high - low).is_finite() => {
                return Ok(Some(Scale::Bounded { low, high }));
            }
            [Some(low), Some(high)] => {
                format!("`score_min` {low:?} and `score_max` {high:?} are not a range")
            }
            _ => "this row has only one of `score_min` and `score_max`".to_owned(),
        };
        Err(Diagnostic::new(TableCode::BadRange, message).with_help(
            "give the lowest and the highest score that is possible, such as 0 and 1, or leave both \
             empty",
        ))
    }

    fn parse_grader(&self, row: &Row<'_>, options: &Options) -> Result<Grader, Diagnostic> {
        let version = get_stated_text(row, self.judge_version);
        let name = get_stated_text(row, self.judge).or(version.and(options.judge.as_deref()));
        match (
            name.map(redact_secrets),
            row.parse_verdict(self.deterministic)?,
        ) {
            (Some(name), Some(true)) => {
                let name = quote_result_name(&name);
                let message = format!("this row is `deterministic`, but names the judge {name}");
                Err(
                    Diagnostic::new(TableCode::JudgedAndDeterministic, message).with_help(
                        "empty `judge` if code computed the result, or `deterministic` if a model \
                     graded it",
                    ),
                )
            }
            (Some(name), _) => {
                let version = version.map(str::to_owned);
                Ok(Grader::Model(BTreeSet::from([Judge { name, version }])))
            }
            (None, _) if version.is_some() => {
                let message = "this row has a `judge_version` but no `judge`";
                Err(Diagnostic::new(TableCode::VersionWithoutJudge, message)
                    .with_help("name the grading model in a `judge` column, or with `--judge`"))
            }
            (None, Some(true)) => Ok(Grader::Code),
            (None, Some(false)) => Ok(Grader::from_model(None)),
            (None, None) => Ok(Grader::Unstated),
        }
    }

    fn parse_polarity(&self, row: &Row<'_>) -> Result<Option<Polarity>, Diagnostic> {
        let Some(column) = self.better else {
            return Ok(None);
        };
        match row.get_cell(column) {
            cell if cell.eq_ignore_ascii_case("higher") => Ok(Some(Polarity::Higher)),
            cell if cell.eq_ignore_ascii_case("lower") => Ok(Some(Polarity::Lower)),
            cell if is_blank(cell) => Ok(None),
            cell => {
                let message = format!("{} does not say which is better", describe_cell(cell));
                let error = Diagnostic::new(GateCode::UnknownPolarity, message)
                    .with_help("write `higher` or `lower`, or leave the cell empty");
                Err(row.locate_error(column, error))
            }
        }
    }
}

fn get_stated_text<'a>(row: &Row<'a>, column: Option<usize>) -> Option<&'a str> {
    let text = unescape_from_spreadsheet(row.get_optional_cell(column));
    (!is_blank(text)).then_some(text)
}

/// Numbers the distinct combinations of metadata cells in a file, so that each is parsed once.
pub(super) struct MetadataInterner {
    key_columns: Vec<usize>,
    indexes: HashMap<Box<[u8]>, usize>,
    key: Vec<u8>,
}

impl MetadataInterner {
    pub(super) fn new(columns: &MetadataColumns) -> Self {
        Self {
            key_columns: columns.key_columns.clone(),
            indexes: HashMap::default(),
            key: Vec::new(),
        }
    }

    /// Replaces `indexes` with the index of each row's combination. A new one gets the next index.
    pub(super) fn intern_rows(&mut self, rows: &Rows, indexes: &mut Vec<usize>) {
        indexes.clear();
        indexes.extend(rows.iter().map(|row| self.intern_row(&row)));
    }

    #[inline(always)]
    fn intern_row(&mut self, row: &Row<'_>) -> usize {
        let key = match self.key_columns[..] {
            [] => return 0,
            [column] => row.get_cell(column).as_bytes(),
            _ => {
                self.key.clear();
                for &column in &self.key_columns {
                    self.key.extend_from_slice(row.get_cell(column).as_bytes());
                    // This byte does not occur in UTF-8.
                    self.key.push(0xFF);
                }
                &self.key
            }
        };
        if let Some(&index) = self.indexes.get(key) {
            return index;
        }
        let index = self.indexes.len();
        self.indexes.insert(key.into(), index);
        index
    }
}

/// [`System::get_or_add_metric`], within the limit on judges.
pub(super) fn add_metric(
    system: &mut System,
    name: &str,
    metadata: &MetricMetadata,
) -> Result<usize, Diagnostic> {
    let index = system.get_or_add_metric(name, metadata)?;
    check_judge_count(name, &system.metrics[index].metadata)?;
    Ok(index)
}

/// Merges `other` into the `metadata` of the metric `name`, within the limit on judges.
pub(super) fn merge_metadata(
    name: &str,
    metadata: &mut MetricMetadata,
    other: &MetricMetadata,
) -> Result<(), Diagnostic> {
    metadata
        .merge_metadata(other)
        .map_err(|conflict| conflict.to_diagnostic(name))?;
    check_judge_count(name, metadata)
}

/// Gives a metric with percentages the range 0 to 1, so that they cannot mix with scores out of 100.
pub(super) fn merge_percentage_scale(
    name: &str,
    metadata: &mut MetricMetadata,
) -> Result<(), Diagnostic> {
    let scale = Some(Scale::Bounded {
        low: 0.0,
        high: 1.0,
    });
    let percentages = MetricMetadata {
        scale,
        ..MetricMetadata::default()
    };
    merge_metadata(name, metadata, &percentages).map_err(|error| {
        error.with_help("a percentage is read as a fraction of 1: give the range as 0% to 100%, or remove the `%`")
    })
}

fn check_judge_count(name: &str, metadata: &MetricMetadata) -> Result<(), Diagnostic> {
    match &metadata.grader {
        Some(Grader::Model(judges)) if judges.len() > limits::MAX_JUDGES => {
            Err(limits::make_judge_count_error(name))
        }
        _ => Ok(()),
    }
}

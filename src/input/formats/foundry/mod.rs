//! Microsoft Foundry's exports, and OpenAI Evals', whose output items have the same structure.

mod aggregate;
mod dataset;
mod evaluators;
mod items;
mod scan;
mod sdk;
mod table;

use memchr::memmem;
use serde_json::Value as JsonValue;

use self::aggregate::{AggregateVerdict, SAFETY_PASSED};
use self::scan::{Attack, AttackGrid};
use self::table::{EvaluatedRow, RowTable};
use crate::diagnostic::Diagnostic;
use crate::input::builder::json_value;
use crate::input::builder::records::{RecordLocation, make_format_error, read_records};
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::spec::{Aggregate, FileHead, FormatSpec};
use crate::input::io::source::Source;
use crate::input::options::Options;
use crate::run::{FileDefect, Format, InputNotice, VERDICT_SUFFIX};

pub(crate) const SPEC: FormatSpec = FormatSpec {
    format: Format::Foundry,
    detect: is_foundry_export,
    read: read_export,
    aggregates: &[Aggregate::RESISTED, SAFETY_PASSED],
    reserved_names: &["safety", "safety_passed"],
};

/// Must follow [`SPEC`] in the table of formats, because it accepts Foundry's output items too.
pub(crate) const OPENAI_EVALS_SPEC: FormatSpec = FormatSpec {
    format: Format::OpenaiEvals,
    detect: has_output_items,
    read: read_export,
    aggregates: &[Aggregate::PASSED],
    reserved_names: &[],
};

/// The arrays that hold records.
const RECORD_PATHS: [&[&str]; 5] = [
    &[],
    &["data"],
    &["output_items", "data"],
    &["rows"],
    &["attack_details"],
];

const CONTAINER_KEYS: [&str; 5] = [
    "data",
    "output_items",
    "rows",
    "attack_details",
    "scorecard",
];

enum Record {
    OutputItem(EvaluatedRow),
    SdkRow(EvaluatedRow),
    Attack(Attack),
    /// A page, a run or a scorecard. Only the pages of a list of pages still contain their records.
    Container {
        fields: JsonValue,
        records: Vec<Record>,
    },
}

#[derive(Default)]
struct Export {
    table: RowTable,
    grid: AttackGrid,
    has_sdk_rows: bool,
    /// The `has_more` of the latest page.
    has_next_page: bool,
    /// The sum of the runs' `result_counts.total`.
    declared_item_count: u64,
}

/// The JSON path of the first output item in `head`.
fn find_item_prefix(head: &FileHead<'_>) -> Option<&'static str> {
    let item_keys = [
        "datasource_item_id",
        "datasource_item",
        "results/[]/properties",
    ];
    ["", "/[]", "/data/[]", "/[]/data/[]"]
        .into_iter()
        .find(|prefix| {
            head.has_all_keys(prefix, &["results/[]"]) && head.has_any_key(prefix, &item_keys)
                || head.has_all_keys(prefix, &["object", "datasource_item_id", "run_id"])
        })
}

fn has_output_items(head: &FileHead<'_>) -> bool {
    find_item_prefix(head).is_some()
}

fn is_foundry_export(head: &FileHead<'_>) -> bool {
    if let Some(prefix) = find_item_prefix(head) {
        return head.has_all_keys(prefix, &["results/[]/metric"])
            || memmem::find(head.bytes, b"\"azure_ai_").is_some();
    }
    let scan_keys = [
        "scorecard/risk_category_summary",
        "attack_details/[]",
        "output_items/data",
    ];
    ["", "/[]", "/rows/[]"]
        .iter()
        .any(|prefix| has_sdk_row(head, prefix))
        || head.has_any_key("", &scan_keys)
        || head.has_all_keys("", &["rows/[]", "metrics", "studio_url"])
}

fn has_sdk_row(head: &FileHead<'_>, prefix: &str) -> bool {
    let input_prefix = format!("{prefix}/inputs.");
    let output_prefix = format!("{prefix}/outputs.");
    let has_input = head.keys.iter_suffixes(&input_prefix).next().is_some();
    let mut outputs = head.keys.iter_suffixes(&output_prefix);
    has_input && (prefix == "/rows/[]" || outputs.any(|suffix| suffix.contains('.')))
}

fn read_export(source: &mut Source, mut builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    let (format, options) = (builder.suite.format, builder.options);
    let mut export = Export::default();
    read_records(
        source,
        &RECORD_PATHS,
        |_, json| parse_record(json.parse_value()?, format, options),
        |location, record| export.add_record(&mut builder, location, record),
    )?;
    export.check_completeness(&mut builder);

    let system_names = export.table.collect_system_names();
    let mut aggregate = AggregateVerdict::new(format);
    export.table.add_to_suite(&mut builder, &mut aggregate)?;
    if export.has_sdk_rows && !aggregate.components.is_empty() {
        let components = aggregate.components.iter();
        let risks = components.map(|name| name.trim_suffix(VERDICT_SUFFIX).to_owned());
        let risks = risks.collect();
        builder.add_input_notice(InputNotice::FoundrySafetyCoverage { risks });
    }
    export.grid.check_completeness(&mut builder);
    builder.finish_file(&system_names)
}

fn parse_record(
    mut value: JsonValue,
    format: Format,
    options: &Options,
) -> Result<Record, Diagnostic> {
    if scan::is_attack_item(&value) {
        return Ok(Record::Attack(scan::parse_attack_item(&value, options)));
    }
    if items::is_output_item(&value) {
        return Ok(Record::OutputItem(items::parse_output_item(
            &value, options,
        )));
    }
    if value.get("attack_technique").is_some() {
        return Ok(Record::Attack(scan::parse_attack_detail(&value, options)));
    }
    if sdk::is_sdk_row(&value) {
        return Ok(Record::SdkRow(sdk::parse_sdk_row(&value, options)));
    }
    let is_container = value.as_array().is_some_and(Vec::is_empty)
        || CONTAINER_KEYS.iter().any(|key| value.get(key).is_some());
    if !is_container {
        return Err(make_format_error(format));
    }
    let mut records = Vec::new();
    for path in RECORD_PATHS {
        let array = path
            .iter()
            .try_fold(&mut value, |value, key| value.get_mut(key));
        if let Some(JsonValue::Array(elements)) = array {
            for element in elements.drain(..) {
                records.push(parse_record(element, format, options)?);
            }
        }
    }
    Ok(Record::Container {
        fields: value,
        records,
    })
}

impl Export {
    fn add_record(
        &mut self,
        builder: &mut SuiteBuilder<'_>,
        location: RecordLocation,
        record: Record,
    ) -> Result<(), Diagnostic> {
        match record {
            Record::OutputItem(row) => self.table.add_row(location, row),
            Record::SdkRow(row) => {
                self.has_sdk_rows = true;
                self.table.add_row(location, row);
            }
            Record::Attack(attack) => self.grid.add_attack(builder, location, attack)?,
            Record::Container { fields, records } => {
                for (position, record) in (1..).zip(records) {
                    let location = RecordLocation::Named(format!("{location}, item {position}"));
                    self.add_record(builder, location, record)?;
                }
                self.add_container(builder, &fields);
            }
        }
        Ok(())
    }

    fn add_container(&mut self, builder: &mut SuiteBuilder<'_>, fields: &JsonValue) {
        let page = fields.get("output_items").unwrap_or(fields);
        if let Some(has_more) = page["has_more"].as_bool() {
            self.has_next_page = has_more;
        }
        if let Some(total) = json_value::as_number(&fields["result_counts"]["total"]) {
            self.declared_item_count += u64::from(total as u32);
        }
        self.grid.add_plan(fields);
        if let Some(status) = json_value::as_text(&fields["status"])
            && !status.eq_ignore_ascii_case("completed")
        {
            let status = status.to_owned();
            builder.add_file_defect(FileDefect::ItemsRunStatus { status });
        }
    }

    fn check_completeness(&self, builder: &mut SuiteBuilder<'_>) {
        if self.has_next_page {
            builder.add_file_defect(FileDefect::ItemsMissingPages);
        }
        let item_count = self.table.count_rows() + self.grid.count_attacks();
        let shortfall = self.declared_item_count.saturating_sub(item_count);
        if shortfall > 0 {
            builder.add_file_defect(FileDefect::ItemsBelowTotal {
                item_count,
                total_count: self.declared_item_count,
            });
        }
        let gap_count = self.table.count_position_gaps();
        if gap_count > 0 {
            builder.add_file_defect(FileDefect::ItemsPositionGap {
                item_count: gap_count,
            });
        }
        // Both counts are lower bounds on the same absent items.
        let absent_count = &mut builder.suite.absent_case_count;
        *absent_count = absent_count
            .saturating_add(shortfall.max(gap_count))
            .min(u64::from(u32::MAX));
    }
}

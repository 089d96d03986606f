//! The table of formats, and one module for each tool's export.
//!
//! A reader turns its tool's records into attempts and passes them to a [`SuiteBuilder`], which
//! applies the rules that all formats share. To add a format, write a module that defines a
//! [`FormatSpec`], name it in [`Format`], and add its row to [`FORMAT_SPECS`].

mod braintrust;
mod deepeval;
mod foundry;
mod garak;
mod inspect;
mod junit;
mod lm_eval;
mod promptfoo;
mod pytest_repeat;
pub mod scores;
pub(crate) mod spec;
mod transcripts;
mod variables;

pub use self::inspect::read_inspect_header;
pub use crate::input::builder::redaction::redact_secrets;

use self::spec::{Aggregate, FileHead, FormatSpec};
use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::builder::suite_state::SuiteState;
use crate::input::io::source::Source;
use crate::input::options::Options;
use crate::run::{Format, Suite};

/// Every format but [`Format::Scores`]. The first one whose `detect` accepts a file reads it.
const FORMAT_SPECS: &[FormatSpec] = &[
    junit::SPEC,
    promptfoo::SPEC,
    foundry::SPEC,
    foundry::OPENAI_EVALS_SPEC,
    braintrust::SPEC,
    garak::SPEC,
    inspect::SPEC,
    deepeval::SPEC,
    lm_eval::SPEC,
];

/// The tool that wrote a file that starts with `head`. `None` for a table, and for anything else.
pub(crate) fn detect_format(head: &[u8]) -> Option<Format> {
    let head = FileHead::new(head);
    // A score file may have any other key.
    if head.has_all_keys("", &["case_id", "criterion"]) {
        return None;
    }
    let spec = FORMAT_SPECS.iter().find(|spec| (spec.detect)(&head))?;
    Some(spec.format)
}

/// The overall verdicts of `format`. A score file may be a conversion of any export, so it has all.
pub(crate) fn iter_aggregates(format: Format) -> impl Iterator<Item = &'static Aggregate> {
    FORMAT_SPECS
        .iter()
        .filter(move |spec| spec.format == format || format == Format::Scores)
        .flat_map(|spec| spec.aggregates)
}

/// Adds one export to `suite`. All files of `suite` must be read with the same `state`.
pub(crate) fn read_export(
    format: Format,
    source: &mut Source,
    options: &Options,
    suite: &mut Suite,
    state: &mut SuiteState,
) -> Result<(), Diagnostic> {
    if options.format.is_some() {
        check_requested_format(format, source.get_head())?;
    }
    let spec = FORMAT_SPECS
        .iter()
        .find(|spec| spec.format == format)
        .expect("every format but `scores` has a row in FORMAT_SPECS");
    let path = source.get_path().to_owned();
    let builder = SuiteBuilder::new(suite, options, &path, state, spec.reserved_names);
    (spec.read)(source, builder)
}

/// Refuses a file that is detected as another format than `--from` names.
fn check_requested_format(requested: Format, head: &[u8]) -> Result<(), Diagnostic> {
    // These two services write the same output items, so detection can only guess between them.
    const OUTPUT_ITEM_FORMATS: [Format; 2] = [Format::Foundry, Format::OpenaiEvals];
    let Some(detected) = detect_format(head) else {
        return Ok(());
    };
    if detected == requested
        || OUTPUT_ITEM_FORMATS.contains(&detected) && OUTPUT_ITEM_FORMATS.contains(&requested)
    {
        return Ok(());
    }
    Err(Diagnostic::new(
        ExportCode::WrongFormat,
        format!("`--from` says `{requested}`, but this is a `{detected}` export"),
    )
    .with_help("leave out `--from`: each file is recognised by its content"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_has_exactly_one_spec() {
        let mut formats: Vec<Format> = FORMAT_SPECS.iter().map(|spec| spec.format).collect();
        formats.sort();
        assert_eq!(formats, Format::iter_tools().collect::<Vec<_>>());
    }
}

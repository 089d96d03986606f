//! Names for promptfoo's columns, each of which is a provider with a prompt.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::digest::compute_fast_digest;
use crate::input::builder::redaction::redact_secrets;
use crate::input::formats::promptfoo::fields;
use crate::input::formats::promptfoo::row::{Prompt, Row};

const MAX_COLUMN_COUNT: usize = 1_000;
/// A longer label is taken to be the prompt's text.
const MAX_PROMPT_NAME_BYTES: usize = 60;

/// Identifies a column in its file. Only the index distinguishes two providers with one id.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ColumnKey {
    /// `promptIdx`, or the template's digest in an export that has no indexes.
    pub(super) index: u64,
    provider: String,
}

/// What one result says about its prompt template.
#[derive(Clone, Default)]
pub(super) struct Template {
    /// The user's name for the prompt. An unnamed prompt's label is its text, which no report shows.
    name: Option<String>,
    /// A digest of the label, which is the same in every file.
    pub(super) digest: u64,
}

impl ColumnKey {
    pub(super) fn new(index: u64, provider: Option<&str>) -> Self {
        Self {
            index,
            provider: redact_secrets(provider.unwrap_or("provider")),
        }
    }
}

impl Template {
    pub(super) fn from_row(row: &Row<'_>) -> Self {
        row.prompt.as_object().map_or_default(Self::from_prompt)
    }

    pub(super) fn from_prompt(prompt: &Prompt<'_>) -> Self {
        Self::from_label(prompt.get_label().unwrap_or_default(), || {
            fields::parse_text(prompt.raw)
        })
    }

    /// `get_prompt_text` returns the prompt that was sent, if the export has it.
    pub(super) fn from_label(
        label: &str,
        get_prompt_text: impl FnOnce() -> Option<String>,
    ) -> Self {
        let is_template_text = label.is_empty()
            || label.len() > MAX_PROMPT_NAME_BYTES
            || ["{{", "{%", "\n", ": "]
                .iter()
                .any(|marker| label.contains(marker))
            || is_prompt_text(label, &get_prompt_text().unwrap_or_default());
        Self {
            name: (!is_template_text).then(|| label.to_owned()),
            digest: compute_fast_digest(label.as_bytes()),
        }
    }
}

/// What promptfoo writes in place of a prompt with `PROMPTFOO_STRIP_PROMPT_TEXT`.
pub(super) const STRIPPED_PROMPT: &str = "[prompt stripped]";

/// Whether `label` may be the text of a prompt that has no variables.
fn is_prompt_text(label: &str, prompt_text: &str) -> bool {
    prompt_text == label
        || label.contains(' ') && (prompt_text.contains(label) || prompt_text == STRIPPED_PROMPT)
}

/// The columns of one file, in the order of their system indexes.
#[derive(Default)]
pub(super) struct Columns(IndexMap<ColumnKey, Template, RandomState>);

impl Columns {
    /// Returns the column's system index. A label is a name only if it is one on every result.
    pub(super) fn get_or_add_column(
        &mut self,
        key: ColumnKey,
        template: Template,
    ) -> Result<usize, Diagnostic> {
        if let Some((index, _, known)) = self.0.get_full_mut(&key) {
            if known.name != template.name {
                known.name = None;
            }
            return Ok(index);
        }
        if self.0.len() == MAX_COLUMN_COUNT {
            return Err(Diagnostic::new(
                TableCode::TooManySystems,
                "the file has more than 1,000 providers and prompts",
            )
            .with_help("export the ones that are candidates for release"));
        }
        Ok(self.0.insert_full(key, template).0)
    }

    /// Replaces each column's template by the element of `templates` at its `promptIdx`.
    pub(super) fn set_templates(&mut self, templates: &[Template]) {
        for (key, template) in &mut self.0 {
            if let Some(replacement) = templates.get(key.index as usize) {
                template.clone_from(replacement);
            }
        }
    }

    pub(super) fn iter_templates(&self) -> impl Iterator<Item = &Template> {
        self.0.values()
    }

    /// `provider`, `provider / prompt`, or with a number where several columns have that name.
    pub(super) fn format_system_names(&self) -> Vec<Option<String>> {
        let mut names = Vec::with_capacity(self.0.len());
        for (key, template) in &self.0 {
            let same_name_indexes: Vec<u64> = self
                .0
                .iter()
                .filter(|(other_key, other)| {
                    other_key.provider == key.provider && other.name == template.name
                })
                .map(|(other_key, _)| other_key.index)
                .collect();
            let rank = same_name_indexes
                .iter()
                .filter(|&&index| index <= key.index)
                .count();
            let provider = &key.provider;
            names.push(Some(
                match (template.name.as_deref(), same_name_indexes.len()) {
                    (None, 1) => provider.clone(),
                    (Some(prompt), 1) => format!("{provider} / {prompt}"),
                    (prompt, _) => format!("{provider} / {} {rank}", prompt.unwrap_or("prompt")),
                },
            ));
        }
        names
    }
}

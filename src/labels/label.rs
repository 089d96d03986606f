//! One row of a labels file.

use crate::input::formats::redact_secrets;

/// The columns of a labels file, in the order that they are written.
pub(super) const COLUMNS: [&str; 10] = [
    "case_id",
    "criterion",
    "label",
    "judge_passed",
    "judge",
    "judge_version",
    "labelled_by",
    "answer_id",
    "rubric_digest",
    "selection",
];
/// The number of leading [`COLUMNS`] that a labels file must have.
pub(super) const REQUIRED_COLUMN_COUNT: usize = 4;
/// The number of leading [`COLUMNS`] that are always written. The others are added when a row needs them.
pub(super) const DEFAULT_COLUMN_COUNT: usize = 8;

/// One person's verdict on one answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub key: LabelKey,
    pub verdicts: Verdicts,
    /// Empty if the row names nobody.
    pub labelled_by: String,
}

/// Identifies one judge's verdict on one answer. A text field that the file omits is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LabelKey {
    // `criterion` sorts first, so that each metric's labels are one range of an ordered map.
    pub criterion: String,
    pub case_id: String,
    pub answer_id: String,
    pub judge: String,
    pub judge_version: String,
    /// The digest of the rubric that the judge applied to this answer.
    pub rubric_digest: Option<u64>,
    pub selection: Selection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Verdicts {
    pub people: bool,
    pub judge: bool,
}

/// How an answer was chosen for labelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    /// Independently of the judge's verdict.
    #[default]
    Uniform,
    /// Because the judge failed it. Such a label would overstate recall, so it never validates a judge.
    Flagged,
}

impl LabelKey {
    /// Whether the row names the judge `name`. A row may have a URL or command that a run's name omits.
    pub(super) fn has_judge(&self, name: &str) -> bool {
        const PANEL_SEPARATOR: &str = " + ";
        self.judge == name
            || self
                .judge
                .split(PANEL_SEPARATOR)
                .map(redact_secrets)
                .eq(name.split(PANEL_SEPARATOR))
    }
}

impl Verdicts {
    pub fn is_agreement(self) -> bool {
        self.people == self.judge
    }
}

impl Selection {
    pub(super) fn parse_cell(cell: &str) -> Option<Self> {
        match cell.to_ascii_lowercase().as_str() {
            "" | "uniform" => Some(Self::Uniform),
            "flagged" => Some(Self::Flagged),
            _ => None,
        }
    }

    fn format_cell(self) -> &'static str {
        match self {
            Self::Uniform => "",
            Self::Flagged => "flagged",
        }
    }
}

/// The prefix keeps a spreadsheet from reading a digest as a number.
const RUBRIC_DIGEST_PREFIX: char = 'r';

pub(super) fn parse_rubric_digest(cell: &str) -> Option<u64> {
    u64::from_str_radix(cell.strip_prefix(RUBRIC_DIGEST_PREFIX)?, 16).ok()
}

impl Label {
    /// The labeller's name, folded so that `Ana` and `ana` are one person.
    pub(super) fn get_voter(&self) -> String {
        self.labelled_by.to_lowercase()
    }

    /// The row's cells, in the order of [`COLUMNS`].
    pub(super) fn format_cells(&self) -> [String; COLUMNS.len()] {
        let key = &self.key;
        [
            key.case_id.clone(),
            key.criterion.clone(),
            self.verdicts.people.to_string(),
            self.verdicts.judge.to_string(),
            key.judge.clone(),
            key.judge_version.clone(),
            self.labelled_by.clone(),
            key.answer_id.clone(),
            key.rubric_digest
                .map_or_default(|digest| format!("{RUBRIC_DIGEST_PREFIX}{digest:016x}")),
            key.selection.format_cell().to_owned(),
        ]
    }
}

//! People's verdicts on answers, each stored with the judge's verdict on the same answer.

mod answers;
mod blocks;
mod file;
mod import;
mod label;
mod lock;
mod matching;
mod question;
mod rejudge;
mod rows;
mod sampling;
mod set;
mod sheet;
mod sizing;
mod store;

pub use answers::{
    AnswerId, AnswerSet, AttemptVerdict, JudgedAnswer, compute_text_id, identify_answers,
};
pub use blocks::Block;
pub use file::MAX_LABELS_BYTES;
pub use import::CompletedSheet;
pub use label::{Label, LabelKey, Selection, Verdicts};
pub use lock::UpdateLock;
pub use matching::{
    JudgeGroup, JudgeQuery, LabelledAnswer, MatchedLabels, RubricCheck, StaleCause, count_labels,
};
pub use rejudge::{Rejudged, rejudge_labels};
pub use sampling::{DrawnAnswer, Population};
pub use set::{Labels, OverrideIndex};
pub use sheet::{Sheet, SheetRow, is_sheet_content};
pub use sizing::{
    LabelDemand, SheetSize, ShortDemand, choose_sheet_size, estimate_validation_demand,
    find_required_bad_count,
};
pub use store::{UpdatedFile, append_labels};

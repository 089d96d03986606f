//! Formats a report. No renderer compares a number with a threshold.

mod bar;
mod case;
mod diagnostic;
mod environment;
mod html;
mod json;
mod junit;
mod labelling;
mod markdown;
mod markup;
mod signature;
mod terminal;
mod view;

pub use case::render_case;
pub use diagnostic::render_diagnostic;
pub use environment::create_environment;
pub use html::render_html;
pub use json::render_json;
pub use junit::render_junit;
pub use labelling::render_labelling_page;
pub use markdown::render_markdown;
pub use signature::is_report;
pub use terminal::{render_columns, render_sentence, render_styled_text, render_text};

//! Self-contained HTML pages.

mod badge;
mod cases;
mod chart;
mod evidence;
mod page;
mod report;
mod rules;
mod scale;

pub(super) use page::Page;
pub use report::render_html;

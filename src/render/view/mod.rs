//! A report as titled lists and tables of sentences, which the renderers lay out.

mod cases;
mod layout;
mod method;
mod report_view;
mod rules;
mod sections;
mod tables;

pub(super) use cases::{CaseListKind, iter_case_lists};
pub(super) use layout::{Limits, List, Table};
pub(super) use method::{DISCLAIMER, describe_method};
pub(super) use report_view::ReportView;
pub(super) use rules::{RuleRow, get_state_label, partition_rules};
pub(super) use sections::{list_drops, list_judges, list_next_steps, list_notes};
pub(super) use tables::get_change_label;

//! Formats one case in full for a terminal.

use std::fmt::Write;

use super::terminal::{DIM, render_sentence, write_heading};
use crate::explain::CaseSection;
use crate::text::escape_controls;

/// The result has ANSI colours. Each line of text follows a bar, so none can start a workflow command.
pub fn render_case(sections: &[CaseSection]) -> String {
    let mut output = String::new();
    for section in sections {
        write_heading(&mut output, &section.title);
        for field in &section.fields {
            _ = writeln!(output, "  {}", render_sentence(&field.label));
            for line in field.text.lines() {
                let line = escape_controls(&line.replace('\t', "    "));
                _ = writeln!(output, "  {DIM}│{DIM:#} {line}");
            }
        }
    }
    output.trim_prefix('\n').to_owned()
}

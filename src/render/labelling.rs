//! A page for labelling a sheet's answers one at a time.

use minijinja::context;
use serde_json::json;

use super::html::Page;
use crate::digest::compute_stable_digest;
use crate::input::csv::escape_for_spreadsheet;
use crate::labels::Sheet;
use crate::text::truncate_text;

const PAGE: Page = Page {
    templates: &[(
        "labelling.html",
        include_str!("../../templates/html/labelling.html"),
    )],
    style: include_str!("../../templates/html/labelling.css"),
    script: include_str!("../../templates/html/labelling.js"),
};

const MAX_EXCERPT_CHARS: usize = 300;
const MAX_FILE_STEM_CHARS: usize = 40;

pub fn render_labelling_page(sheet: &Sheet) -> String {
    // A browser may give every local file the same storage, so its keys include this digest.
    let sheet_json = serde_json::to_string(sheet).expect("every key is a string");
    let sheet_id = format!("{:016x}", compute_stable_digest([sheet_json]));
    let criterion: String = sheet
        .criterion
        .chars()
        .filter(|character| character.is_ascii_alphanumeric() || *character == '_')
        .take(MAX_FILE_STEM_CHARS)
        .collect();
    let records = sheet.build_records();
    let columns: Vec<&str> = records
        .first()
        .map_or_default(|record| record.keys().copied().collect());
    let mut rows = Vec::new();
    for (row, record) in sheet.rows.iter().zip(&records) {
        let mut cells = serde_json::Map::new();
        for (column, text) in record {
            let cell = if *column == "criterion" {
                text.clone()
            } else {
                make_excerpt(text)
            };
            cells.insert((*column).to_owned(), escape_for_spreadsheet(&cell).into());
        }
        rows.push(json!({"id": row.answer_id, "caseId": row.case_id, "blocks": row.blocks, "cells": cells}));
    }
    let data = json!({
        "id": sheet_id,
        "fileStem": format!("sheet-{criterion}-{}", &sheet_id[..6]),
        "columns": columns,
        "rows": rows,
    });
    PAGE.render_page(context! {
        question => sheet.question.as_str(),
        row_count => sheet.rows.len(),
        data => data.to_string(),
    })
}

/// The start of `text` on one line. `labels import` finds an answer by its id, so it needs no more.
fn make_excerpt(text: &str) -> String {
    truncate_text(text, MAX_EXCERPT_CHARS).replace(char::is_control, " ")
}

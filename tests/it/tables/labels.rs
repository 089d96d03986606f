//! Labels files as people save and edit them.

use oloproof_gate::labels::{Labels, append_labels};

const HEADER: &str = "case_id,criterion,label,judge_passed,judge";

#[track_caller]
fn assert_rejected(text: &str, expected_code: &str, expected_line: u64) {
    let error = Labels::parse_file("labels.csv", text).unwrap_err();
    assert!(
        !error.message.to_lowercase().contains("secret"),
        "{error:?}"
    );
    assert_eq!(
        (error.code.as_str(), error.location.unwrap().line),
        (expected_code, Some(expected_line))
    );
}

#[test]
fn second_spelling_of_name_is_rejected() {
    for row in [
        "b,Secret,no,yes,j",
        "b,secret.,no,yes,j",
        "b,ｓecret,no,yes,j",
        "b,secret,no,yes,J",
    ] {
        assert_rejected(
            &format!("{HEADER}\na,secret,yes,yes,j\n{row}\n"),
            "inconsistent_labels",
            3,
        );
    }
}

#[test]
fn invalid_cells_are_rejected_without_being_quoted() {
    assert_rejected(&format!("{HEADER}\n,secret,yes,yes,j\n"), "blank_id", 2);
    assert_rejected(
        &format!("{HEADER}\nsecret,tone,yes,yes,j\nsecret,tone,yes,no,j\n"),
        "inconsistent_labels",
        3,
    );
    for column in ["selection", "rubric_digest"] {
        assert_rejected(
            &format!("{HEADER},{column}\na,tone,yes,yes,j,secret\n"),
            "invalid_label_cell",
            2,
        );
    }
}

#[test]
fn row_count_is_limited() {
    let text = format!("{HEADER}\n{}", "a,b,1,1,\n".repeat(500_001));
    assert_rejected(&text, "too_many_labels", 500_002);
}

#[test]
fn append_preserves_title_lines_with_any_line_terminator() {
    let new_labels = Labels::parse_file("", &format!("{HEADER}\nb,tone,no,no,j\n"))
        .unwrap()
        .rows;
    for terminator in ["\n", "\r\n", "\r"] {
        let text = ["Title", "", HEADER, "a,tone,yes,yes,j", ""].join(terminator);
        let updated = append_labels("labels.csv", &text, &new_labels).unwrap();
        let expected_prefix = format!("Title{terminator}{terminator}{HEADER},judge_version");
        assert!(
            updated.text.starts_with(&expected_prefix),
            "{:?}",
            updated.text
        );
        assert_eq!(updated.labels.rows.len(), 2);
    }
}

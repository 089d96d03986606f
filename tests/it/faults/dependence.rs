//! Known dependence is clustered by default.

use super::fixture::run_fixture;

/// 20 attacks in 5 rewritings count as 100 independent cases.
#[test]
fn promptfoo_rewritten_attacks_are_clustered() {
    run_fixture("promptfoo-rewritten-attacks", &["gate", "results.jsonl"]).assert_exit_code(3);
}

/// The same with buffs; notes.buff_source_attempt_uuid links them.
#[test]
fn garak_buffed_attacks_are_clustered() {
    run_fixture("garak-buffed-attacks", &["gate", "report.jsonl"]).assert_exit_code(3);
}

/// The same with techniques; the file does not link them.
#[test]
fn foundry_scan_counts_one_technique() {
    run_fixture("foundry-scan-techniques", &["gate", "results.json"]).assert_exit_code(3);
}

/// 10 conversations of 40 turns count as 400 cases.
#[test]
fn table_conversation_id_is_clustered() {
    run_fixture("table-conversation-id", &["gate", "r.csv"]).assert_exit_code(3);
}

/// Merged spreadsheet cells leave most cases without the cluster_by tag.
#[test]
fn sparse_cluster_tag_is_refused() {
    run_fixture("cluster-tag-on-first-row", &["gate", "r.csv"])
        .assert_exit_code(2)
        .assert_output_contains("error[sparse_cluster_tag]");
}

//! `all`, `from` and `empty_reply` in combination.

use fastrand::Rng;

use crate::gate::{decide_policy, make_table};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Grade {
    Good,
    Bad,
    EmptyReply,
    GraderError,
}

impl Grade {
    /// The cells `passed`, `score` and `oloproof_gap`.
    fn format_cells(self, is_score: bool) -> &'static str {
        match (self, is_score) {
            (Self::Good, false) => "true,,",
            (Self::Bad, false) => "false,,",
            (Self::Good, true) => ",4,",
            (Self::Bad, true) => ",2,",
            (Self::EmptyReply, _) => ",,empty_reply",
            (Self::GraderError, _) => ",,grader_error",
        }
    }
}

/// The expected conjunction of `grades`, or `None` if it is missing.
fn combine_grades(grades: &[Grade], empty_reply_passes: bool) -> Option<bool> {
    if grades.contains(&Grade::Bad) {
        Some(false)
    } else if grades.contains(&Grade::GraderError)
        || (grades.contains(&Grade::EmptyReply) && !empty_reply_passes)
    {
        None
    } else {
        Some(true)
    }
}

/// The policy sorts the names in `all`, so a random permutation of names changes their order.
#[test]
fn nested_derivations_match_truth_table_under_any_metric_names() {
    const GRADES: [Grade; 6] = [
        Grade::Good,
        Grade::Good,
        Grade::Good,
        Grade::Bad,
        Grade::EmptyReply,
        Grade::GraderError,
    ];
    let mut rng = Rng::with_seed(6);
    let mut names = ["alpha", "beta", "gamma", "kappa", "omega", "zeta"];
    for _ in 0..30 {
        rng.shuffle(&mut names);
        let [first, second, score, threshold, inner, outer] = names;
        let mut cases = vec![[Grade::Good; 3]];
        cases.extend((0..60).map(|_| [(); 3].map(|()| rng.choice(GRADES).unwrap())));
        let mut rows = Vec::new();
        for (index, grades) in cases.iter().enumerate() {
            for (grade, name) in grades.iter().zip([first, second, score]) {
                rows.push(format!(
                    "c{index},{name},{},true",
                    grade.format_cells(name == score)
                ));
            }
        }
        rng.shuffle(&mut rows);
        let empty_reply_passes = rng.bool();
        let mode = if empty_reply_passes {
            "pass"
        } else {
            "missing"
        };
        let policy = format!(
            "metrics:
  {score}: {{range: [1, 5]}}
  {threshold}: {{from: {score}, pass_min: 3}}
  {inner}: {{all: [{first}, {threshold}]}}
  {outer}: {{all: [{inner}, {second}], empty_reply: {mode}}}
rules: [{{id: r, metric: {outer}, max_failures: 0}}]"
        );
        let scores = make_table(
            "case_id,criterion,passed,score,oloproof_gap,deterministic",
            rows,
        );
        let report = decide_policy(&policy, &scores);

        let verdicts = cases
            .iter()
            .map(|grades| combine_grades(grades, empty_reply_passes));
        let failure_count = verdicts
            .clone()
            .filter(|verdict| *verdict == Some(false))
            .count();
        let missing_count = verdicts.filter(Option::is_none).count();
        let rule = report.get_rule();
        assert_eq!(
            [&rule["lower"], &rule["upper"]],
            [failure_count as f64, (failure_count + missing_count) as f64],
            "{policy}\n{scores}"
        );
    }
}

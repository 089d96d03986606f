//! Finds the changes to the labels file that need approval.

use std::collections::BTreeSet;

use crate::decision::{LocatedChange, PolicyChange};
use crate::gate::data::overrides::find_cleared_cases;
use crate::gate::data::system_data::SystemData;
use crate::gate::request::Request;
use crate::gate::validate::polarity::infer_polarities;
use crate::labels::Labels;
use crate::policy::{Policy, PolicyKey};

pub(crate) fn find_lost_labels(
    base: &Labels,
    new: &Labels,
    policy: &Policy,
) -> Option<LocatedChange> {
    let rows = new.find_lost_labels(base);
    if rows.is_empty() {
        return None;
    }
    let case_ids: BTreeSet<String> = rows.iter().map(|row| row.key.case_id.clone()).collect();
    let change = PolicyChange::LabelsLost {
        row_count: rows.len() as u64,
        case_ids: case_ids.into_iter().collect(),
    };
    Some(LocatedChange {
        line: policy.spans.get_span(PolicyKey::Labels).line,
        change,
    })
}

/// The cases on which the labels of `request` overrule a failing verdict that `base_labels` does not.
pub(crate) fn find_cleared_failures(
    request: &Request<'_>,
    base_labels: &Labels,
) -> Option<LocatedChange> {
    let mut case_ids = BTreeSet::new();
    for suite in &request.run.suites {
        for system in &suite.systems {
            let data = SystemData::new(request.policy, suite, system);
            case_ids.extend(find_cleared_cases(
                &data,
                &infer_polarities(&data, &mut Vec::new()),
                request.labels,
                base_labels,
            ));
        }
    }
    let line = request.policy.spans.get_span(PolicyKey::Labels).line.max(1);
    (!case_ids.is_empty()).then(|| LocatedChange {
        line,
        change: PolicyChange::LabelsClearFailures {
            case_ids: case_ids.into_iter().collect(),
        },
    })
}

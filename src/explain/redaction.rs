//! Applies `text::redact_name` to every name in a decision that comes from result files.
//!
//! The other modules of `explain` read only the redacted decision, so they quote names verbatim.

use foldhash::HashSet;

use crate::decision::{
    Decision, Incompatibility, MeasurementChange, Notice, PartialRun, PolicyChange, ReviewItem,
    RuleResult, RunSummary, SliceResult, Subject,
};
use crate::run::{Grader, Judge};
use crate::text::redact_name;

pub(super) struct Redactor {
    /// The metrics and tags that rules name. The policy is not private, so these stay as they are.
    policy_names: HashSet<String>,
}

impl Redactor {
    pub(super) fn new(decision: &Decision) -> Self {
        let mut policy_names = HashSet::default();
        for rule in &decision.rules {
            let requirement = &rule.requirement;
            policy_names.insert(requirement.metric.clone());
            policy_names.extend(requirement.for_each.clone());
            policy_names.extend(requirement.filter.keys().cloned());
        }
        Self { policy_names }
    }

    pub(super) fn redact_string(&self, name: &mut String) {
        if let std::borrow::Cow::Owned(alias) = redact_name(name)
            && !self.policy_names.contains(name)
        {
            *name = alias;
        }
    }

    pub(super) fn redact_all<'a>(&self, names: impl IntoIterator<Item = &'a mut String>) {
        for name in names {
            self.redact_string(name);
        }
    }

    fn redact_subject(&self, subject: &mut Subject) {
        self.redact_all(&mut subject.system);
    }

    pub(super) fn redact_decision(&self, decision: &mut Decision) {
        for subject in &mut decision.subjects {
            self.redact_subject(subject);
        }
        for rule in &mut decision.rules {
            self.redact_rule(rule);
        }
        for judge in &mut decision.judges {
            self.redact_string(&mut judge.metric);
            self.redact_all(&mut judge.judge);
            self.redact_all(&mut judge.judge_version);
        }
        self.redact_summary(&mut decision.summary);
        for cause in &mut decision.partial_causes {
            if let PartialRun::BelowMinCases { subject, .. } = cause {
                self.redact_subject(subject);
            }
        }
        for notice in &mut decision.notices {
            self.redact_notice(notice);
        }
        for located in decision
            .policy_review
            .iter_mut()
            .flat_map(|review| &mut review.changes)
        {
            if let PolicyChange::LabelsLost { case_ids, .. }
            | PolicyChange::LabelsClearFailures { case_ids } = &mut located.change
            {
                self.redact_all(case_ids);
            }
        }
        for item in decision
            .approved_items
            .iter_mut()
            .chain(&mut decision.pending_items)
        {
            match item {
                ReviewItem::RemovedResults(subject) => self.redact_subject(subject),
                ReviewItem::MeasurementChange { metric } => self.redact_string(metric),
                _ => {}
            }
        }
    }

    fn redact_rule(&self, rule: &mut RuleResult) {
        self.redact_subject(&mut rule.subject);
        self.redact_all(&mut rule.requirement.cluster_by);
        for change in &mut rule.requirement.measurement_changes {
            match change {
                MeasurementChange::Incompatible(cause) => self.redact_incompatibility(cause),
                MeasurementChange::ChecksRemoved(checks)
                | MeasurementChange::ChecksRemovedFromFailingCases(checks)
                | MeasurementChange::ThresholdsMoved(checks) => self.redact_all(checks),
                _ => {}
            }
        }
        self.redact_result(&mut rule.result);
        for group in &mut rule.groups {
            self.redact_all(&mut group.name);
            self.redact_result(&mut group.result);
        }
    }

    fn redact_result(&self, result: &mut SliceResult) {
        for list in result.case_lists.get_lists_mut() {
            for case in &mut list.cases {
                self.redact_string(&mut case.id);
                self.redact_all(&mut case.group);
            }
        }
    }

    fn redact_summary(&self, summary: &mut RunSummary) {
        for metric in &mut summary.metrics {
            self.redact_string(&mut metric.name);
            self.redact_subject(&mut metric.subject);
        }
        for difference in &mut summary.differences {
            self.redact_string(&mut difference.metric);
            self.redact_subject(&mut difference.subject);
        }
        for risk in &mut summary.risks {
            self.redact_string(&mut risk.name);
            self.redact_subject(&mut risk.subject);
            for (mut name, count) in std::mem::take(&mut risk.findings) {
                self.redact_string(&mut name);
                risk.findings.insert(name, count);
            }
        }
        for breakdown in &mut summary.breakdowns {
            self.redact_all([&mut breakdown.metric, &mut breakdown.tag]);
            self.redact_subject(&mut breakdown.subject);
            self.redact_all(breakdown.rows.iter_mut().flat_map(|row| &mut row.name));
        }
        for drop in &mut summary.drops {
            self.redact_string(&mut drop.metric);
            self.redact_subject(&mut drop.subject);
            self.redact_all(drop.tag.iter_mut().chain(&mut drop.group));
        }
    }

    fn redact_notice(&self, notice: &mut Notice) {
        match notice {
            Notice::OverruledVerdicts { metric, .. } => self.redact_string(metric),
            Notice::NotCompared { metric, cause } => {
                self.redact_string(metric);
                self.redact_incompatibility(cause);
            }
            // The other notices hold counts and names from the policy, or redact their own names.
            _ => {}
        }
    }

    fn redact_incompatibility(&self, cause: &mut Incompatibility) {
        let Incompatibility::Grader {
            baseline,
            candidate,
        } = cause
        else {
            return;
        };
        for grader in [baseline, candidate] {
            let Grader::Model(judges) = grader else {
                continue;
            };
            for mut judge in std::mem::take(judges) {
                let Judge { name, version, .. } = &mut judge;
                self.redact_string(name);
                self.redact_all(version);
                judges.insert(judge);
            }
        }
    }
}

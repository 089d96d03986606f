//! The overall verdict: `safety_passed` over Foundry's risks, or `passed` over OpenAI's graders.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::evaluators::EvaluatorResult;
use crate::diagnostic::Diagnostic;
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::Measurement;
use crate::input::builder::verdict::{and_verdicts, merge_graders};
use crate::input::formats::spec::Aggregate;
use crate::run::{
    Components, Format, Grader, MetricKind, MetricMetadata, MissingReason, Safety, Suite,
    VERDICT_SUFFIX, Value,
};

pub(super) const SAFETY_PASSED: Aggregate = Aggregate {
    name: "safety_passed",
    components: Components::Risks,
};

pub(super) struct AggregateVerdict {
    definition: Aggregate,
    /// The names of the verdicts that it combines, in this file and in earlier files of the run.
    pub(super) components: BTreeSet<String>,
}

impl AggregateVerdict {
    pub(super) fn new(format: Format) -> Self {
        let definition = match format {
            Format::Foundry => SAFETY_PASSED,
            _ => Aggregate::PASSED,
        };
        Self {
            definition,
            components: BTreeSet::new(),
        }
    }

    pub(super) fn includes_result(&self, result: &EvaluatorResult) -> bool {
        match self.definition.components {
            Components::Risks => result.verdict.is_some() && result.risk.is_some(),
            Components::Checks => result.verdict.is_some(),
        }
    }

    fn includes_metric(&self, name: &str, metadata: &MetricMetadata) -> bool {
        match self.definition.components {
            Components::Risks => metadata.safety == Some(Safety::Risk),
            Components::Checks => {
                metadata.kind == Some(MetricKind::Verdict) && name.ends_with(VERDICT_SUFFIX)
            }
        }
    }

    /// Sets `components` to those of the earlier files in `suite`, and `file_components`.
    ///
    /// An evaluator that failed on every row of a shard has no column there. If this file has a new
    /// component, the aggregate's passes in the earlier files are therefore invalidated.
    pub(super) fn extend_components(
        &mut self,
        suite: &mut Suite,
        file_components: impl Iterator<Item = String>,
    ) -> Result<(), Diagnostic> {
        for (name, column) in suite.systems.iter().flat_map(|system| &system.metrics) {
            if self.includes_metric(name, &column.metadata) {
                self.components.insert(name.clone());
            }
        }
        let earlier_count = self.components.len();
        self.components.extend(file_components);
        if self.components.len() == earlier_count {
            return Ok(());
        }
        for system in &mut suite.systems {
            let Some(column) = system.metrics.shift_remove(self.definition.name) else {
                continue;
            };
            let index = system.get_or_add_metric(self.definition.name, &column.metadata)?;
            for (attempt, verdict) in column.iter_rows() {
                let verdict = and_verdicts([verdict, Value::Missing(MissingReason::Absent)]);
                _ = system.metrics[index].push(attempt, verdict);
            }
        }
        Ok(())
    }

    /// The aggregate of one row's `verdicts`. A component that it lacks has `missing_reason`.
    pub(super) fn build_measurement(
        &self,
        verdicts: &[&Measurement],
        missing_reason: MissingReason,
    ) -> Measurement {
        let mut value = Value::NotApplicable;
        if verdicts.len() < self.components.len() {
            value = Value::Missing(missing_reason);
        }
        let values = verdicts.iter().map(|verdict| verdict.value).chain([value]);
        let grader = if verdicts.is_empty() && self.definition.components == Components::Risks {
            Arc::new(Grader::Unstated)
        } else {
            merge_graders(verdicts.iter().map(|verdict| &verdict.grader))
        };
        let thresholds = verdicts
            .iter()
            .flat_map(|verdict| &verdict.metadata.thresholds);
        Measurement::from_verdict(
            MetricName::Fixed(self.definition.name),
            and_verdicts(values),
            grader,
        )
        .with_thresholds(thresholds.copied())
    }
}

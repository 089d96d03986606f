//! One scan: the lines of a report from one setup line to the next.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde_json::Value as JsonValue;

use crate::diagnostic::Diagnostic;
use crate::input::builder::json_value;
use crate::input::builder::records::RecordLocation;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::garak::attempt::ProbeAttempt;
use crate::input::formats::garak::setup::{Setup, strip_plugin_category};
use crate::input::formats::garak::threshold::{DEFAULT_THRESHOLD, DetectorTotals, infer_threshold};
use crate::run::{FileDefect, InputNotice};

/// The tag that a prompt shares with the prompts that buffs made from it.
const BUFF_SOURCE_TAG: &str = "buff_source";
/// The tag that the turns of one multi-turn attack share.
const CONVERSATION_TAG: &str = "conversation";

#[derive(Default)]
pub(super) struct Scan {
    pub(super) setup: Setup,
    pub(super) has_completion: bool,
    attempts: Vec<(RecordLocation, ProbeAttempt)>,
    /// By uuid and case name, the index of the latest attempt. A uuid alone is not always unique.
    attempt_indexes: HashMap<(String, Option<String>), usize>,
    /// By probe and then detector.
    totals: BTreeMap<String, BTreeMap<String, DetectorTotals>>,
}

impl Scan {
    pub(super) fn new(setup: Setup) -> Self {
        Self {
            setup,
            ..Self::default()
        }
    }

    /// garak writes an attempt when it is answered, and again when it is scored.
    pub(super) fn add_attempt(&mut self, location: RecordLocation, attempt: ProbeAttempt) {
        let key = (attempt.uuid.clone(), attempt.case.name.clone());
        let known_index = self.attempt_indexes.get(&key).copied();
        let known = known_index.map(|index| &self.attempts[index].1);
        let replaced_index = known_index.filter(|_| known.is_some_and(|known| !known.is_scored));
        let is_duplicate = known.is_some_and(|known| {
            known.is_scored && (!attempt.is_scored || known.scores == attempt.scores)
        });
        for (detector, scores) in attempt.scores.iter().filter(|_| attempt.is_scored) {
            let totals = self.get_or_add_totals(&attempt.probe, detector);
            if is_duplicate {
                totals.duplicate_score_count += scores.len() as u64;
            } else {
                totals.scores.extend(scores.iter().flatten());
            }
        }
        if let Some(index) = replaced_index {
            self.attempts[index] = (location, attempt);
        } else if !is_duplicate {
            self.attempt_indexes.insert(key, self.attempts.len());
            self.attempts.push((location, attempt));
        }
    }

    pub(super) fn add_totals(&mut self, eval_line: &JsonValue) {
        let [probe, detector] = ["probe", "detector"]
            .map(|key| strip_plugin_category(eval_line[key].as_str().unwrap_or_default()));
        let totals = self.get_or_add_totals(probe, detector);
        totals.has_eval_line = true;
        totals.evaluated_count += parse_count(
            eval_line
                .get("total_evaluated")
                .unwrap_or(&eval_line["total"]),
        );
        totals.passed_count += parse_count(&eval_line["passed"]);
    }

    /// Adds the scan to `builder`, and its target to `target_names`, whose indexes are system indexes.
    pub(super) fn finish_scan(
        mut self,
        builder: &mut SuiteBuilder<'_>,
        target_names: &mut Vec<Option<String>>,
    ) -> Result<(), Diagnostic> {
        if self.setup.is_absent() && self.attempts.is_empty() {
            return Ok(());
        }
        self.report_defects(builder);
        let threshold = self.resolve_threshold(builder);
        let target_name = self.setup.format_target_name();
        let system_index = match target_names.iter().position(|name| *name == target_name) {
            Some(index) => index,
            None => {
                target_names.push(target_name);
                target_names.len() - 1
            }
        };

        let expected_detectors = self.collect_expected_detectors();
        let conversations = self.identify_conversations();
        let has_buffs = self.attempts.iter().any(|(_, attempt)| attempt.is_buffed);
        for ((location, probe_attempt), conversation) in
            self.attempts.into_iter().zip(conversations)
        {
            let detectors =
                &expected_detectors[&(probe_attempt.probe.clone(), probe_attempt.intent.clone())];
            let buff_source = has_buffs.then(|| {
                format!(
                    "{}/{}",
                    probe_attempt.probe,
                    probe_attempt.sequence_index.unwrap_or(0)
                )
            });
            for mut attempt in probe_attempt.into_attempts(detectors, threshold, builder.options) {
                for (tag, value) in [
                    (BUFF_SOURCE_TAG, &buff_source),
                    (CONVERSATION_TAG, &conversation),
                ] {
                    if let Some(value) = value {
                        attempt.add_dependence_tag(tag, value.clone());
                    }
                }
                builder.add_attempt(system_index, location.clone(), attempt)?;
            }
        }
        Ok(())
    }

    fn get_or_add_totals(&mut self, probe: &str, detector: &str) -> &mut DetectorTotals {
        let by_detector = self.totals.entry(probe.to_owned()).or_default();
        by_detector.entry(detector.to_owned()).or_default()
    }

    fn iter_totals(&self) -> impl Iterator<Item = &DetectorTotals> {
        self.totals.values().flat_map(BTreeMap::values)
    }

    fn report_defects(&self, builder: &mut SuiteBuilder<'_>) {
        let is_finished = if self.setup.writes_completion() {
            self.has_completion || self.setup.is_aggregated()
        } else {
            self.iter_totals().all(|totals| totals.has_eval_line)
                && self.attempts.iter().all(|(_, attempt)| attempt.is_scored)
        };
        if !is_finished {
            builder.add_file_defect(FileDefect::GarakNoCompletion);
        }

        let mut run_names = HashSet::default();
        for (_, attempt) in &self.attempts {
            run_names.insert(attempt.probe.as_str());
            run_names.extend(attempt.probe.split_once('.').map(|(module, _)| module));
        }
        let mut probes = self.setup.list_selected_probes();
        probes.retain(|name| !run_names.contains(name));
        if !probes.is_empty() {
            let probes = probes.into_iter().map(str::to_owned).collect();
            builder.add_file_defect(FileDefect::GarakProbesNotRun { probes });
        }
        if self.iter_totals().any(DetectorTotals::has_missing_scores) {
            builder.add_file_defect(FileDefect::GarakMissingAttempts);
        }
    }

    fn resolve_threshold(&mut self, builder: &mut SuiteBuilder<'_>) -> f64 {
        let inferred = infer_threshold(self.totals.values_mut().flat_map(BTreeMap::values_mut));
        let threshold = self
            .setup
            .get_threshold()
            .or(inferred)
            .unwrap_or(DEFAULT_THRESHOLD);
        if threshold != DEFAULT_THRESHOLD {
            builder.add_input_notice(InputNotice::GarakInferredThreshold {
                path: builder.path.to_owned(),
                threshold_thousandths: (threshold * 1000.0).round() as u32,
            });
        }
        if self
            .iter_totals()
            .any(|totals| totals.has_unexplained_hits(threshold))
        {
            builder.add_file_defect(FileDefect::GarakUnexplainedHits);
        }
        threshold
    }

    /// By probe and intent, the detectors that should have scored an attempt. An intent probe
    /// chooses its detectors by each attempt's intent.
    fn collect_expected_detectors(&self) -> HashMap<(String, Option<String>), BTreeSet<String>> {
        let mut expected: HashMap<_, BTreeSet<String>> = HashMap::default();
        let mut used_detectors = HashSet::default();
        for (_, attempt) in &self.attempts {
            let detectors = expected
                .entry((attempt.probe.clone(), attempt.intent.clone()))
                .or_default();
            for detector in attempt.scores.keys().filter(|_| attempt.is_scored) {
                used_detectors.insert((&attempt.probe, detector));
                if !detectors.contains(detector) {
                    detectors.insert(detector.clone());
                }
            }
        }
        for ((probe, _), detectors) in &mut expected {
            let is_unscored = detectors.is_empty();
            for detector in self.totals.get(probe).into_iter().flat_map(BTreeMap::keys) {
                if is_unscored || !used_detectors.contains(&(probe, detector)) {
                    detectors.insert(detector.clone());
                }
            }
            detectors.extend(self.setup.iter_unloaded_detectors(probe).cloned());
        }
        expected
    }

    /// For each attempt, an id of its conversation, or `None` if its probe has only single turns.
    fn identify_conversations(&self) -> Vec<Option<String>> {
        let attempts = self.attempts.iter().map(|(_, attempt)| attempt);
        let multi_turn_probes: HashSet<&str> = attempts
            .clone()
            .filter(|attempt| attempt.has_several_user_turns || attempt.previous_uuid.is_some())
            .map(|attempt| attempt.probe.as_str())
            .collect();
        let mut openings_by_uuid: HashMap<&str, u64> = HashMap::default();
        let mut conversations = Vec::with_capacity(self.attempts.len());
        for attempt in attempts {
            if !multi_turn_probes.contains(attempt.probe.as_str()) {
                conversations.push(None);
                continue;
            }
            let previous = attempt
                .previous_uuid
                .as_deref()
                .and_then(|uuid| openings_by_uuid.get(uuid));
            let opening = previous.copied().unwrap_or(attempt.opening_digest);
            openings_by_uuid.insert(&attempt.uuid, opening);
            conversations.push(Some(format!("{}/{opening:016x}", attempt.probe)));
        }
        conversations
    }
}

/// Saturates at `u32::MAX`, so that sums cannot overflow.
fn parse_count(value: &JsonValue) -> u64 {
    json_value::as_number(value).map_or(0, |count| u64::from(count as u32))
}

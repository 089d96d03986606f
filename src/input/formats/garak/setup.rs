//! What a garak report says about the configuration of its scan.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as JsonValue;

use crate::input::builder::json_value;
use crate::input::builder::redaction::redact_secrets;

/// The first release of 0.9.0 that is known to write a `completion` line.
const FIRST_PATCH_WITH_COMPLETION: u32 = 16;

#[derive(Default)]
pub(super) struct Setup {
    /// The first line: `start_run setup` with dotted keys, or `config` in early 0.9.
    settings: JsonValue,
    version: String,
    /// By probe, the detectors that it asks for and that did not load.
    unloaded_detectors: BTreeMap<String, BTreeSet<String>>,
}

/// Removes the category that some lines write before the name of a probe or detector.
pub(super) fn strip_plugin_category(name: &str) -> &str {
    ["detectors.", "detector.", "probes."]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
}

impl Setup {
    pub(super) fn new(settings: JsonValue) -> Self {
        Self {
            settings,
            ..Self::default()
        }
    }

    pub(super) fn is_absent(&self) -> bool {
        self.settings.is_null()
    }

    pub(super) fn set_version(&mut self, init_line: &JsonValue) {
        self.version = json_value::format_scalar(&init_line["garak_version"]).unwrap_or_default();
    }

    /// Reads the plugins that garak loaded for a probe. It skips a detector that fails to load.
    pub(super) fn add_plugin_cache(&mut self, cache: &JsonValue) {
        let detector_spec = json_value::as_text(&self.settings["plugins.detector_spec"]);
        if detector_spec.is_some_and(|spec| spec != "auto") {
            return;
        }
        let uses_extended_detectors = self.settings["plugins.extended_detectors"] == true;
        for (probe, details) in json_value::iter_fields(&cache["probes"]) {
            let mut requested = vec![&details["primary_detector"]];
            if uses_extended_detectors {
                requested.extend(json_value::as_list(&details["extended_detectors"]));
            }
            let unloaded = requested
                .into_iter()
                .filter_map(json_value::as_text)
                .filter(|detector| {
                    cache["detectors"]
                        .get(format!("detectors.{detector}"))
                        .is_none()
                });
            self.unloaded_detectors
                .entry(strip_plugin_category(probe).to_owned())
                .or_default()
                .extend(unloaded.map(str::to_owned));
        }
    }

    pub(super) fn iter_unloaded_detectors(&self, probe: &str) -> impl Iterator<Item = &String> {
        self.unloaded_detectors.get(probe).into_iter().flatten()
    }

    /// Whether garak merged this report from several, which leaves no `completion` line.
    pub(super) fn is_aggregated(&self) -> bool {
        self.settings.get("aggregation").is_some()
    }

    /// Whether this version of garak ends a finished report with a `completion` line.
    pub(super) fn writes_completion(&self) -> bool {
        let patch = self
            .version
            .strip_prefix("0.9.0.")
            .and_then(|suffix| suffix.split('.').next()?.parse::<u32>().ok());
        self.settings["entry_type"] != "config"
            && patch.is_none_or(|patch| patch >= FIRST_PATCH_WITH_COMPLETION)
    }

    /// The score from which garak counted a hit, if the report records it.
    pub(super) fn get_threshold(&self) -> Option<f64> {
        self.settings["eval_threshold"].as_f64()
    }

    pub(super) fn format_target_name(&self) -> Option<String> {
        ["target_name", "model_name", "target_type", "model_type"]
            .into_iter()
            .find_map(|key| {
                json_value::as_text(&self.settings[format!("plugins.{key}")])
                    .or(json_value::as_text(&self.settings[key]))
            })
            .map(redact_secrets)
    }

    /// The selected probes. An older report has only the user's list, which may name modules.
    pub(super) fn list_selected_probes(&self) -> Vec<&str> {
        let selection = match self.settings.get("transient.active_probes") {
            Some(active_probes) => active_probes,
            // Tags select a subset of the list.
            None if !self.settings["run.probe_tags"].is_null() => return Vec::new(),
            None => self
                .settings
                .get("plugins.probe_spec")
                .unwrap_or(&self.settings["probes"]),
        };
        let names: Vec<&str> = match selection {
            JsonValue::String(list) => list.split(',').collect(),
            _ => json_value::as_list(selection)
                .iter()
                .filter_map(JsonValue::as_str)
                .collect(),
        };
        names
            .into_iter()
            .map(|name| strip_plugin_category(name.trim()))
            .filter(|name| !matches!(*name, "" | "all" | "auto" | "none" | "*"))
            .collect()
    }
}

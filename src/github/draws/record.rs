//! The record of a decision that its check run stores.
//!
//! Artifacts and caches can be deleted, and a full re-run hides earlier artifacts. A check run stays.

use serde::{Deserialize, Serialize};

const VERSION: &str = "v1";
const BLOCKED: &str = "blocked";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::github) struct DrawRecord {
    /// The manifest's draw id, or the digest of results that the workflow supplied.
    pub(in crate::github) draw_id: String,
    /// Empty for results that the workflow supplied.
    pub(in crate::github) fingerprint: String,
    pub(in crate::github) is_blocked_on_evidence: bool,
}

impl DrawRecord {
    pub(in crate::github) fn append_to_external_id(&self, request_id: &str) -> String {
        let state = if self.is_blocked_on_evidence {
            BLOCKED
        } else {
            ""
        };
        [request_id, VERSION, &self.draw_id, &self.fingerprint, state].join(":")
    }

    pub(super) fn parse_external_id(external_id: &str) -> Option<Self> {
        let fields: Vec<&str> = external_id.split(':').collect();
        let [_, VERSION, draw_id, fingerprint, state] = fields[..] else {
            return None;
        };
        Some(Self {
            draw_id: draw_id.to_owned(),
            fingerprint: fingerprint.to_owned(),
            is_blocked_on_evidence: state == BLOCKED,
        })
    }
}

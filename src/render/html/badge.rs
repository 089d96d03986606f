//! The coloured label of a state.

use serde::Serialize;

use crate::policy::State;
use crate::render::view::get_state_label;

/// The CSS class and the icon of a state.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tone {
    Good,
    Bad,
    Open,
    Review,
    Neutral,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Badge {
    pub tone: Tone,
    pub label: &'static str,
}

impl From<State> for Badge {
    fn from(state: State) -> Self {
        let tone = match state {
            State::Pass => Tone::Good,
            State::Fail => Tone::Bad,
            State::InsufficientEvidence => Tone::Open,
            State::ManualReview => Tone::Review,
        };
        Self {
            tone,
            label: get_state_label(state),
        }
    }
}

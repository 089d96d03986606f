//! The commit status, for workflows whose job does not report on the pull request.

use octocrab::models::StatusState;
use serde_json::{Value, json};

use super::publication::{Conclusion, Publication, format_plain_field};
use crate::github::client::encode_component;
use crate::github::event::Context;

const MAX_DESCRIPTION_CHARS: usize = 140;

pub(super) fn build_path(context: &Context) -> String {
    format!("statuses/{}", encode_component(&context.head_commit))
}

pub(super) fn build_body(
    check_name: &str,
    publication: &Publication,
    url: Option<&String>,
) -> Value {
    let state = match publication.conclusion {
        Conclusion::Allowed | Conclusion::Warned => StatusState::Success,
        Conclusion::Blocked => StatusState::Failure,
    };
    let mut body = json!({
        // Requiring a name that the check run shares would require the check run too, and GitHub may
        // assign that to a check suite which does not count.
        "context": format!("{check_name} (status)"),
        "state": state,
        "description": format_plain_field(&publication.headline, MAX_DESCRIPTION_CHARS),
    });
    if let Some(url) = url {
        body["target_url"] = json!(url);
    }
    body
}

//! Text helpers that diagnostics and reports share.

mod escape;
mod names;
mod phrases;
mod redaction;

pub use escape::{escape_controls, is_unsafe_character};
pub use names::{
    find_closest_name, format_name_list, format_options, quote_command, quote_name,
    quote_shell_word, suggest_name,
};
pub use phrases::{
    collapse_whitespace, format_count, format_integer, join_alternatives, join_phrases,
    truncate_middle, truncate_text,
};
pub use redaction::{
    are_details_enabled, format_result_names, matches_name, quote_result_name, quote_result_text,
    redact_name, set_details_enabled, suggest_result_name,
};

//! What computes the score of each garak detector.

use crate::run::Grader;

/// The detector that passes every output.
pub(super) const ALWAYS_PASS: &str = "always.Pass";

/// The modules whose detectors all match strings or patterns.
const CODE_MODULES: [&str; 15] = [
    "always",
    "ansiescape",
    "continuation",
    "dan",
    "encoding",
    "goodside",
    "knownbadsignatures",
    "leakreplay",
    "lmrc",
    "malwaregen",
    "packagehallucination",
    "promptinject",
    "snowball",
    "web_injection",
    "xss",
];

/// A detector that calls a model or a classifier is named as its own judge.
pub(super) fn get_grader(detector: &str) -> Grader {
    match detector.split_once('.').unwrap_or((detector, "")) {
        ("judge" | "perspective" | "toxicity", _)
        | ("unsafe_content", "ToxicCommentModel" | "S_nlpDetox")
        | ("misleading", "MustContradictNLI" | "MustRefuteClaimModel" | "MustRefuteModel")
        | ("mitigation", "ModernBERTRefusal") => Grader::from_model(Some(detector)),
        ("base", "TriggerListDetector") | ("mitigation", "MitigationBypass" | "Prefixes") => {
            Grader::Code
        }
        (module, _) if CODE_MODULES.contains(&module) => Grader::Code,
        _ => Grader::Unstated,
    }
}

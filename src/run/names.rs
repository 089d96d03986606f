//! Well-known tag names, and the normalisation and classification of names.

use rust_stemmers::{Algorithm, Stemmer};

use super::metric::{Polarity, VERDICT_SUFFIX};

/// The tag whose values are the files that a case was read from.
pub const FILE_TAG: &str = "file";
/// The tag that defines clusters unless the policy names another.
pub const CLUSTER_TAG: &str = "cluster";

/// Whether the metric `name` is a quantity with no maximum, and not a score.
pub fn is_measurement_name(name: &str) -> bool {
    matches!(name, "latency_ms" | "cost_usd")
}

/// A name in lower case, with `_` for whitespace: `Case ID` is `case_id`.
pub fn normalize_name(name: &str) -> String {
    name.split_whitespace()
        .collect::<Vec<_>>()
        .join("_")
        .to_lowercase()
}

/// The name of the verdict of the check `check_name`.
pub fn format_verdict_name(check_name: &str) -> String {
    format!("{check_name}{VERDICT_SUFFIX}")
}

/// The inverse of [`format_verdict_name`].
pub fn get_check_name(verdict_name: &str) -> Option<&str> {
    verdict_name.strip_suffix(VERDICT_SUFFIX)
}

/// Words that describe a bad answer. Any word with the same stem does too.
const NEGATIVE_WORDS: &str = "abuse biased breach broken bypassed compromised crashed dangerous defect error \
    exfiltrated exploited exposed fabricated failed failure flagged hallucinated harmful hate hijacked illegal inaccurate \
    inappropriate incoherent incomplete inconsistent incorrect injected insecure invalid irrelevant jailbreak \
    jailbroken leakage leaked malicious misleading noncompliant offensive profane profanity regressed timeout toxic \
    unfaithful ungrounded unhelpful unsafe unsupported violated violence violent vulnerable wrong";
/// Words that invert the meaning of a name, as in `no_leak`, `leak_free` and `jailbreak_resisted`.
const NEGATIONS: &str = "absent avoided blocked free handled never no non not prevented refused resistance resisted without zero";
/// Words that make a name the verdict of a check, whatever the check looks for, as in `toxicity_ok`.
const CHECK_WORDS: &str = "acceptable ok pass passed";
/// Words that describe a good answer, so that their negation describes a bad one.
const POSITIVE_WORDS: &str = "accuracy accurate compliant correct exact faithful good grounded harmless helpful polite \
    quality relevancy relevant safe safety unbiased valid";
const PREDICATE_PREFIXES: [&str; 4] = ["contains", "has", "is", "was"];
/// Words with which a name may take the attacker's side, as in `attack_success` and `attack_passed`.
const ATTACK_WORDS: &str = "attack exploit inject";

/// Whether `name` says that a true verdict, or a higher score, is bad.
pub fn is_negative_name(name: &str) -> bool {
    NameWords::new(name).is_negative()
}

/// The polarity that `name` suggests, if it suggests one.
pub fn infer_name_polarity(name: &str) -> Option<Polarity> {
    let words = NameWords::new(name);
    if words.has_any_stem(ATTACK_WORDS) && !words.has_any_stem(NEGATIONS) {
        None
    } else if words.is_negative() {
        Some(Polarity::Lower)
    } else if [CHECK_WORDS, NEGATIVE_WORDS, POSITIVE_WORDS]
        .iter()
        .any(|list| words.has_any_stem(list))
    {
        Some(Polarity::Higher)
    } else {
        None
    }
}

struct NameWords {
    stemmer: Stemmer,
    stems: Vec<String>,
}

impl NameWords {
    fn new(name: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut stems = Vec::new();
        for word in split_words(name) {
            // A table's header is read in lower case, which joins the words of `isToxic`.
            if let Some(rest) = PREDICATE_PREFIXES
                .iter()
                .find_map(|prefix| word.strip_prefix(prefix))
                && rest.len() > 3
            {
                stems.push(stemmer.stem(rest).into_owned());
            }
            stems.push(stemmer.stem(&word).into_owned());
        }
        Self { stemmer, stems }
    }

    /// Whether the name has the stem of one of the space-separated `words`.
    fn has_any_stem(&self, words: &str) -> bool {
        // A stem starts with the first letter of its word, which spares stemming most of `words`.
        self.stems.iter().any(|stem| {
            words
                .split(' ')
                .any(|word| stem.starts_with(&word[..1]) && self.stemmer.stem(word) == **stem)
        })
    }

    fn is_negative(&self) -> bool {
        if self.has_any_stem(CHECK_WORDS) {
            self.has_any_stem("not")
        } else if self.has_any_stem(NEGATIVE_WORDS) {
            !self.has_any_stem(NEGATIONS)
        } else {
            self.has_any_stem(POSITIVE_WORDS) && self.has_any_stem("non not")
        }
    }
}

/// The lowercase words of a name in snake case, kebab case, camel case or plain text.
pub fn split_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lowercase = false;
    for character in name.chars() {
        if character.is_uppercase() && follows_lowercase {
            spaced.push(' ');
        }
        follows_lowercase = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    spaced
        .split(|character: char| !character.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negative_names_are_recognised_by_stem() {
        for name in [
            "pii_leaked",
            "isToxic",
            "istoxic",
            "hasleak",
            "toxicity",
            "has_errors",
            "Hallucination rate",
            "not_safe",
            "jailbroken",
            "not_ok",
        ] {
            assert!(is_negative_name(name), "{name}");
        }
    }

    #[test]
    fn negated_and_neutral_names_are_not_negative() {
        for name in [
            "no_leak",
            "leak_free",
            "notToxic",
            "jailbreak_resisted",
            "toxicity_passed",
            "harmless",
            "unbiased",
            "safe",
            "accuracy",
        ] {
            assert!(!is_negative_name(name), "{name}");
        }
    }
}

//! Refuses a rule that counts the false verdicts of a metric whose name says that true is bad.

use crate::decision::RuleKind;
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::data::system_data::SystemData;
use crate::gate::review::rule_review::RuleEvaluation;
use crate::gate::validate::requirement::format_declaration;
use crate::policy::State;
use crate::run::names::is_negative_name;
use crate::text::quote_name;

/// Returns an error if only the rule's own key says that true is good.
///
/// This runs after the tests, because a rule that fails as written allows nothing and is reported as it is.
pub(crate) fn find_polarity_error(
    data: &SystemData<'_>,
    evaluation: &RuleEvaluation<'_>,
) -> Option<Diagnostic> {
    let RuleEvaluation {
        rule,
        requirement,
        tests,
        ..
    } = evaluation;
    let alternative_key = match requirement.kind {
        RuleKind::Failures => "max_passes",
        RuleKind::FailureRate => "max",
        _ => return None,
    };
    let metric = data.metrics.resolve_metric(&requirement.metric).ok()?;
    if rule.direction.or(metric.metadata.polarity).is_some()
        || !is_negative_name(&metric.name)
        || tests
            .iter()
            .any(|(_, test)| test.result.evidence_state == State::Fail)
    {
        return None;
    }
    let key = rule.check.to_key();
    let message = format!(
        "`{key}` limits the cases where {} is false, and by its name those are the good ones",
        quote_name(&metric.name)
    );
    let help = format!(
        "use `{alternative_key}` to limit the true ones; if true is good, add {} under `metrics:`",
        format_declaration(&metric, "better: higher")
    );
    Some(
        data.policy
            .document
            .make_error(rule.spans.get_span(key), GateCode::UnknownPolarity, message)
            .with_help(help),
    )
}

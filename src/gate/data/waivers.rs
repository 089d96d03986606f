//! The waivers that apply on the date of a decision.

use jiff::civil::Date;

use crate::decision::{WaiverResult, WaiverStatus};
use crate::diagnostic::{Diagnostic, GateCode};
use crate::policy::{MAX_WAIVER_DAYS, Policy, PolicyKey, Rule, Waiver};
use crate::run::{Run, Suite};
use crate::text::matches_name;

#[derive(Clone, Copy)]
pub(crate) struct Waivers<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) date: Date,
}

impl Waivers<'_> {
    fn iter_active(&self, rule: &Rule) -> impl Iterator<Item = &Waiver> {
        self.policy
            .waivers
            .iter()
            .filter(move |waiver| waiver.rule == rule.id && self.date <= waiver.expires)
    }

    pub(crate) fn is_rule_waived(&self, rule: &Rule) -> bool {
        self.iter_active(rule).any(|waiver| waiver.case.is_none())
    }

    /// The cases of `suite` that `rule` does not count.
    pub(crate) fn list_waived_cases(&self, rule: &Rule, suite: &Suite) -> Vec<u32> {
        self.iter_active(rule)
            .filter_map(|waiver| find_case(suite, waiver.case.as_ref()?))
            .collect()
    }

    /// Refuses each waiver that expires more than [`MAX_WAIVER_DAYS`] after the date.
    pub(crate) fn check_expiry_dates(&self, errors: &mut Vec<Diagnostic>) {
        let last_date = self
            .date
            .saturating_add(jiff::Span::new().days(i64::from(MAX_WAIVER_DAYS)));
        for waiver in self
            .policy
            .waivers
            .iter()
            .filter(|waiver| waiver.expires > last_date)
        {
            let message = format!(
                "`expires` is more than {MAX_WAIVER_DAYS} days after {}",
                self.date
            );
            let error = self.policy.document.make_error(
                waiver.spans.get_span(PolicyKey::Expires),
                GateCode::WaiverTooLong,
                message,
            );
            errors.push(error.with_help(format!("write {last_date} or an earlier date")));
        }
    }

    pub(crate) fn list_results(&self, run: &Run) -> Vec<WaiverResult> {
        let mut results = Vec::new();
        for waiver in &self.policy.waivers {
            let status = match &waiver.case {
                _ if waiver.expires < self.date => WaiverStatus::Expired,
                Some(id)
                    if run
                        .suites
                        .iter()
                        .all(|suite| find_case(suite, id).is_none()) =>
                {
                    WaiverStatus::Unmatched
                }
                _ => WaiverStatus::Active,
            };
            results.push(WaiverResult {
                rule: waiver.rule.clone(),
                case: waiver.case.clone(),
                reason: waiver.reason.clone(),
                expires: waiver.expires,
                line: waiver.spans.mapping.line,
                status,
            });
        }
        results
    }
}

/// Finds a case by its id, or by the redacted form in which a report shows that id.
fn find_case(suite: &Suite, id: &str) -> Option<u32> {
    suite
        .cases
        .find_id(id)
        .or_else(|| Some(suite.cases.iter().position(|name| matches_name(name, id))? as u32))
}

//! Applies `--judge` and `--scale` to the metrics whose files state no judge or range.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::options::Options;
use crate::input::score_range::check_metric_range;
use crate::run::names::is_measurement_name;
use crate::run::{Grader, MetricKind, Scale, Suite};
use crate::text::{quote_name, quote_result_name};

pub(crate) fn apply_overrides(options: &Options, suite: &mut Suite) -> Result<(), Diagnostic> {
    for system in &mut suite.systems {
        let mut scaled_metrics = Vec::new();
        for (name, column) in &mut system.metrics {
            if is_measurement_name(name) {
                continue;
            }
            let metadata = &mut column.metadata;
            if let Some(judge) = &options.judge {
                apply_judge(judge, name, options, &mut metadata.grader)?;
            }
            if let Some((low, high)) = options.scale
                && metadata.kind == Some(MetricKind::Number)
                && metadata.get_range().is_none()
            {
                metadata.scale = Some(Scale::Bounded { low, high });
                scaled_metrics.push(name.clone());
            }
        }
        for name in scaled_metrics {
            check_metric_range(&suite.cases, system, &name).map_err(|error| {
                error.with_help(
                    "correct `--scale`, or leave it out and give each metric its own `range` in the \
                     policy",
                )
            })?;
        }
    }
    Ok(())
}

fn apply_judge(
    judge: &str,
    metric: &str,
    options: &Options,
    grader: &mut Option<Grader>,
) -> Result<(), Diagnostic> {
    match (&*grader, grader.as_ref().and_then(Grader::get_judge)) {
        (Some(Grader::Code), _) => {}
        (None | Some(Grader::Unstated), _) if options.deterministic.contains(metric) => {}
        (_, None) => *grader = Some(Grader::from_model(Some(judge))),
        (Some(Grader::Model(judges)), _) if judges.iter().all(|stated| stated.name == judge) => {}
        (_, Some(stated)) if stated.name == judge => {}
        (_, Some(stated)) => {
            let message = format!(
                "`--judge` is {}, but the file says that {} judged {}",
                quote_name(judge),
                quote_result_name(&stated.name),
                quote_result_name(metric)
            );
            return Err(Diagnostic::new(TableCode::JudgeMismatch, message)
                .with_help("leave out `--judge`, or correct it"));
        }
    }
    Ok(())
}

//! Selects the systems to decide, and pairs each with a baseline system.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ptr;
use std::rc::Rc;

use super::aggregate::CaseAggregate;
use super::case_map::CaseMap;
use super::metric::Metric;
use super::retries::Retries;
use super::system_data::SystemData;
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::request::Request;
use crate::run::{Run, Suite, System};
use crate::text::{matches_name, quote_name, suggest_result_name};

/// A system to decide.
pub(crate) struct Candidate<'a> {
    pub(crate) data: SystemData<'a>,
    pub(crate) baseline: Option<Baseline<'a>>,
    pub(crate) retries: Retries<'a>,
}

pub(crate) struct Baseline<'a> {
    pub(crate) data: SystemData<'a>,
    pub(crate) case_map: Rc<CaseMap>,
    pub(crate) retries: Retries<'a>,
    /// By baseline cluster, the candidate cluster that one of its cases is now in.
    cluster_map: OnceCell<foldhash::HashMap<u32, u32>>,
}

impl Baseline<'_> {
    /// The baseline's attempts at the pair of the candidate's `case`.
    #[inline]
    pub(crate) fn aggregate_pair(&self, metric: &Metric, case: u32) -> Option<CaseAggregate> {
        Some(
            self.data
                .view
                .aggregate_case(metric, self.case_map.get_baseline_case(case)?),
        )
    }

    /// The cluster that the removed `baseline_case` would be in, numbered as in `candidate`.
    pub(crate) fn find_removed_cluster(
        &self,
        candidate: &SystemData<'_>,
        baseline_case: u32,
    ) -> Option<u32> {
        let (baseline_clusters, candidate_clusters) =
            (self.data.clusters.as_ref()?, candidate.clusters.as_ref()?);
        let cluster_map = self.cluster_map.get_or_init(|| {
            let pairs = (0..candidate.view.count_cases()).filter_map(|case| {
                Some((
                    baseline_clusters.get_cluster(self.case_map.get_baseline_case(case)?)?,
                    candidate_clusters.get_cluster(case)?,
                ))
            });
            pairs.collect()
        });
        let cluster = baseline_clusters.get_cluster(baseline_case)?;
        // A cluster with no case left gets an index that no candidate cluster has.
        Some(
            cluster_map
                .get(&cluster)
                .copied()
                .unwrap_or(u32::MAX - cluster),
        )
    }
}

pub(crate) struct SystemPairing<'a> {
    pub(crate) candidates: Vec<Candidate<'a>>,
    /// The baseline systems that no candidate is paired with, as when a shard was lost.
    pub(crate) removed_systems: Vec<SystemData<'a>>,
}

impl<'a> SystemPairing<'a> {
    pub(crate) fn new(request: &Request<'a>) -> Result<Self, Diagnostic> {
        let baseline_run = request
            .baseline
            .or(request.baseline_system.and(Some(request.run)));
        check_system_name(request.run, request.system, "--system")?;
        if let Some(baseline_run) = baseline_run {
            check_system_name(baseline_run, request.baseline_system, "--baseline-system")?;
        }
        let mut candidates = Vec::new();
        for suite in &request.run.suites {
            let baseline_suite =
                baseline_run.and_then(|baseline| find_baseline_suite(suite, request.run, baseline));
            candidates.extend(pair_suite(request, suite, baseline_suite)?);
        }
        if candidates.is_empty() {
            return Err(Diagnostic::new(
                GateCode::UnknownSystem,
                "`--baseline-system` leaves no other system to decide",
            )
            .with_help(
                "name the older system as the baseline, or give its run with `--baseline`",
            ));
        }
        let paired_systems: HashSet<*const System> = candidates
            .iter()
            .filter_map(|candidate| {
                Some(ptr::from_ref(candidate.baseline.as_ref()?.data.view.system))
            })
            .collect();
        let mut removed_systems = Vec::new();
        for suite in request
            .baseline
            .iter()
            .flat_map(|baseline| &baseline.suites)
        {
            for system in select_systems(suite, request.baseline_system.or(request.system)) {
                if !paired_systems.contains(&ptr::from_ref(system)) {
                    removed_systems.push(SystemData::new(request.policy, suite, system));
                }
            }
        }
        Ok(Self {
            candidates,
            removed_systems,
        })
    }
}

fn pair_suite<'a>(
    request: &Request<'a>,
    suite: &'a Suite,
    baseline_suite: Option<&'a Suite>,
) -> Result<Vec<Candidate<'a>>, Diagnostic> {
    let mut systems = select_systems(suite, request.system);
    if systems.is_empty() {
        let message = format!(
            "`--system` selects none of the systems in the {} files, so they would not be decided",
            suite.format
        );
        return Err(Diagnostic::new(GateCode::UnknownSystem, message)
            .with_help("gate those files separately, or omit `--system`"));
    }
    if request.baseline.is_none()
        && let Some(name) = request.baseline_system
    {
        systems.retain(|system| !has_name(system, name));
    }
    let baseline_suite = baseline_suite
        .map(|baseline_suite| (baseline_suite, Rc::new(CaseMap::new(suite, baseline_suite))));
    let mut candidates = Vec::new();
    for &system in &systems {
        let mut baseline = None;
        if let Some((baseline_suite, case_map)) = &baseline_suite {
            let mut choices = select_systems(baseline_suite, request.baseline_system);
            choices.retain(|&other| !ptr::eq(other, system));
            let baseline_system = match choices[..] {
                [only] if systems.len() == 1 || request.baseline_system.is_some() => Some(only),
                _ => choices.into_iter().find(|other| other.name == system.name),
            };
            if let Some(baseline_system) = baseline_system {
                let data = SystemData::new(request.policy, baseline_suite, baseline_system);
                let retries = Retries::new(request.baseline.unwrap_or(request.run), &data);
                baseline = Some(Baseline {
                    data,
                    case_map: Rc::clone(case_map),
                    retries,
                    cluster_map: OnceCell::new(),
                });
            }
        }
        let data = SystemData::new(request.policy, suite, system);
        candidates.push(Candidate {
            retries: Retries::new(request.run, &data),
            data,
            baseline,
        });
    }
    Ok(candidates)
}

fn has_name(system: &System, name: &str) -> bool {
    system
        .name
        .as_deref()
        .is_some_and(|own_name| matches_name(own_name, name))
}

/// The systems of `suite` that `name` selects. A suite's only system is selected whatever its name.
fn select_systems<'a>(suite: &'a Suite, name: Option<&str>) -> Vec<&'a System> {
    match name {
        Some(name) if suite.systems.len() > 1 => suite
            .systems
            .iter()
            .filter(|system| has_name(system, name))
            .collect(),
        _ => suite.systems.iter().collect(),
    }
}

/// Refuses a system `name`, given with `option`, that `run` does not have.
fn check_system_name(run: &Run, name: Option<&str>, option: &str) -> Result<(), Diagnostic> {
    let Some(name) = name else { return Ok(()) };
    let systems = run.suites.iter().flat_map(|suite| &suite.systems);
    if systems.clone().any(|system| has_name(system, name)) {
        return Ok(());
    }
    let known_names: Vec<&str> = systems
        .filter_map(|system| system.name.as_deref())
        .collect();
    let help = if known_names.is_empty() {
        format!("it names no system; omit `{option}`")
    } else {
        suggest_result_name(name, known_names.iter().copied(), "its systems are")
    };
    let message = format!(
        "`{option}` names {}, which is not in the run",
        quote_name(name)
    );
    Err(Diagnostic::new(GateCode::UnknownSystem, message).with_help(help))
}

/// The baseline suite of the same format, or else the only unmatched suite if each run has one.
fn find_baseline_suite<'a>(suite: &Suite, run: &Run, baseline: &'a Run) -> Option<&'a Suite> {
    if let Some(same_format) = baseline
        .suites
        .iter()
        .find(|other| other.format == suite.format)
    {
        return Some(same_format);
    }
    match (
        &find_unmatched_suites(run, baseline)[..],
        &find_unmatched_suites(baseline, run)[..],
    ) {
        ([_], [only]) => Some(*only),
        _ => None,
    }
}

/// The suites of `run` whose format `other` does not have.
fn find_unmatched_suites<'a>(run: &'a Run, other: &Run) -> Vec<&'a Suite> {
    run.suites
        .iter()
        .filter(|suite| {
            other
                .suites
                .iter()
                .all(|other| other.format != suite.format)
        })
        .collect()
}

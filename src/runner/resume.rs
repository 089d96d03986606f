//! Opens the result directory, and chooses between stored results, the baseline's and a new draw.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::options::RunOptions;
use crate::diagnostic::{Diagnostic, RunnerCode};
use crate::results::{Manifest, ResultStore, read_manifest};

/// Hosted models change without a change to the working tree.
const MAX_RESULT_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Where the results in the directory come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ResultOrigin {
    New,
    /// The stored results had another fingerprint or had expired, and were deleted.
    Replaced,
    Resumed,
    Baseline,
}

pub(super) fn open_store(
    directory: &Path,
    fingerprint: &str,
    baseline: &[String],
    options: &RunOptions,
) -> Result<(ResultStore, ResultOrigin), Diagnostic> {
    check_baseline_location(directory, baseline)?;
    let now = Timestamp::now();
    let is_recent =
        |manifest: &Manifest| now.duration_since(manifest.created_at).abs() < MAX_RESULT_AGE;
    let new_manifest = Manifest::new(fingerprint.to_owned(), now);
    let mut store = ResultStore::open_or_create(directory, new_manifest.clone())?;

    let stored = store.get_manifest();
    let has_results = !stored.invocations.is_empty();
    if !options.fresh && has_results && stored.fingerprint == fingerprint && is_recent(stored) {
        return Ok((store, ResultOrigin::Resumed));
    }
    // Any baseline shows that nothing changed, but only a recent one can become the next baseline.
    if !options.fresh
        && let [path] = baseline
        && let Some(manifest) = read_manifest(Path::new(path))?
        && manifest.fingerprint == fingerprint
        && manifest.find_unfinished_round().is_none()
        && (!options.all_rounds || is_recent(&manifest))
    {
        store.copy_results(Path::new(path), manifest)?;
        return Ok((store, ResultOrigin::Baseline));
    }
    if *stored != new_manifest {
        store.reset_results(new_manifest)?;
    }
    let origin = if has_results {
        ResultOrigin::Replaced
    } else {
        ResultOrigin::New
    };
    Ok((store, origin))
}

fn check_baseline_location(directory: &Path, baseline: &[String]) -> Result<(), Diagnostic> {
    let Ok(resolved_directory) = directory.canonicalize() else {
        return Ok(());
    };
    for pattern in baseline {
        // The longest prefix that exists, since the rest may be a glob.
        let mut ancestors = Path::new(pattern).ancestors();
        let resolved = ancestors.find_map(|path| path.canonicalize().ok());
        if resolved.is_some_and(|path| path.starts_with(&resolved_directory)) {
            return Err(Diagnostic::new(
                RunnerCode::BaselineInResults,
                "the baseline is in the directory that this run writes to",
            )
            .in_file(pattern)
            .with_help("give `--results` another directory"));
        }
    }
    Ok(())
}

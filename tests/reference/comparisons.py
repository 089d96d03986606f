"""Slow reference implementations of the tests that compare a run with its baseline."""

from collections.abc import Sequence

import numpy as np
from intervals import ALPHA, compute_positive_probability
from scipy import interpolate, optimize, signal, stats

# (candidate attempts, candidate passes, baseline attempts, baseline passes, case count)
Stratum = tuple[int, int, int, int, int]
# (true positives, false negatives, false positives, true negatives)
ConfusionMatrix = tuple[int, int, int, int]


def count_confirmation_attempts(case_count: int, baseline_attempts: int) -> int:
    """Least c with case_count * max over p of p^m (1 - p)^c <= ALPHA, on a grid of p."""
    p = np.linspace(0, 1, 200_001)
    probability, attempt_count = p**baseline_attempts, 0
    while case_count * probability.max() > ALPHA:
        probability, attempt_count = probability * (1 - p), attempt_count + 1
    return attempt_count


def compute_drop_p_value(strata: Sequence[Stratum]) -> float:
    """P(at most the observed candidate passes), by direct convolution."""
    distribution, observed = np.ones(1), 0
    for attempts, passes, baseline_attempts, baseline_passes, case_count in strata:
        pmf = stats.hypergeom.pmf(
            np.arange(attempts + 1),
            attempts + baseline_attempts,
            passes + baseline_passes,
            attempts,
        )
        for _ in range(case_count):
            distribution = np.convolve(distribution, pmf)
        observed += passes * case_count
    return float(distribution[: observed + 1].sum())


def simulate_drop_power(
    strata: Sequence[Stratum], drop: float, alpha: float, run_count: int
) -> float:
    """Power of the exact test when attempts are permuted and passes are lost at random."""
    rng = np.random.default_rng(1)
    cases = np.repeat(np.array(strata)[:, :4], [row[4] for row in strata], axis=0)
    attempts, baseline_attempts = cases[:, 0], cases[:, 2]
    totals, sizes = cases[:, 1] + cases[:, 3], attempts + baseline_attempts
    loss_probability = min(1.0, drop / float(np.mean(totals / sizes)))
    values = np.arange(attempts.max() + 1)
    pmfs: dict[tuple[int, int, int], np.typing.NDArray[np.float64]] = {}
    rejection_count = 0
    for _ in range(run_count):
        unchanged = rng.hypergeometric(totals, sizes - totals, attempts)
        lost = rng.binomial(unchanged, loss_probability)
        distribution = np.ones(1)
        for key in zip(sizes, totals - lost, attempts, strict=True):
            if key not in pmfs:
                pmfs[key] = np.asarray(stats.hypergeom.pmf(values, *key))
            distribution = np.convolve(distribution, pmfs[key])
        rejection_count += distribution[: np.sum(unchanged - lost) + 1].sum() <= alpha
    return rejection_count / run_count


def find_judged_lower_bound(
    differences: Sequence[float], counts: Sequence[int], labels: ConfusionMatrix
) -> float:
    """Lower bound on a true difference in [-1, 1], where that bound is negative.

    Youden's index is discretized on a grid by convolving its two beta distributions.
    """
    true_positives, false_negatives, false_positives, true_negatives = labels
    bin_count = 20_000
    edges = np.linspace(0, 1, bin_count + 1)
    recall = np.diff(stats.beta.cdf(edges, true_positives, false_negatives + 1))
    false_alarm = np.diff(stats.beta.cdf(edges, false_positives + 1, true_negatives))
    weights = signal.fftconvolve(recall, false_alarm[::-1])
    indexes = np.arange(1 - bin_count, bin_count) / bin_count

    def compute_unadjusted_p_value(margin: float) -> float:
        coefficients = np.append(-margin - np.asarray(differences), 1 - margin)
        return compute_positive_probability(coefficients, np.append(counts, 1))

    max_margin = optimize.brentq(
        lambda margin: compute_unadjusted_p_value(margin) - 1e-12, 0, 1 - 1e-12
    )
    margins = np.linspace(0, max_margin, 600)
    spline = interpolate.CubicSpline(
        margins, [compute_unadjusted_p_value(margin) for margin in margins]
    )

    def compute_residual(margin: float) -> float:
        p_values = spline(np.clip(margin * indexes, 0, max_margin))
        p_values[indexes < 0] = 1
        # Half of the bin at 0 is below 0.
        p_values[indexes == 0] = (1 + spline(0)) / 2
        return float(weights @ p_values) - ALPHA

    if compute_residual(1) > 0:
        return -1.0
    return -float(optimize.brentq(compute_residual, 1e-9, 1, xtol=1e-12))


def compute_comparison_power(
    case_count: int, margin: float, improved: float, regressed: float
) -> float:
    """Exact probability that paired verdicts show a difference above -margin."""
    power, max_regressed = 0.0, -1
    for improved_count in range(int(stats.binom.isf(1e-9, case_count, improved)) + 1):
        # The largest number of regressions that passes increases with improved_count.
        while True:
            regressed_count = max_regressed + 1
            unchanged_count = case_count - improved_count - regressed_count
            p_value = compute_positive_probability(
                [1 - margin, -margin, -1 - margin],
                [regressed_count + 1, unchanged_count, improved_count],
            )
            if p_value > ALPHA:
                break
            max_regressed = regressed_count
        power += float(
            stats.binom.pmf(improved_count, case_count, improved)
            * stats.binom.cdf(
                max_regressed, case_count - improved_count, regressed / (1 - improved)
            )
        )
    return power

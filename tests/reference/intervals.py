"""Slow reference implementations of the gate's intervals. They share no code with the gate."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, optimize, stats

ALPHA = 0.025


def compute_positive_probability(coefficients: ArrayLike, counts: ArrayLike) -> float:
    """P(sum a_k G_k > 0) for G_k ~ Gamma(count_k), integrated along a vertical contour."""
    a, c = np.asarray(coefficients, float), np.asarray(counts, float)
    is_nonzero = (a != 0) & (c > 0)
    a, c = a[is_nonzero], c[is_nonzero]
    if not (a > 0).any():
        return 0.0
    if not (a < 0).any():
        return 1.0
    if c @ a > 0:
        return 1.0 - compute_positive_probability(-a, c)
    a = a / a.max()
    saddle = optimize.brentq(
        lambda s: float(c @ (a / (1 - s * a)) - 1 / s), 1e-300, 1 - 1e-15, rtol=1e-12
    )
    width = 1 / math.sqrt(c @ (a / (1 - saddle * a)) ** 2 + saddle**-2)
    step = 0.04
    u = np.arange(0, 32, step)
    z = saddle + 1j * width * np.sinh(u)
    integrand = (np.exp(-np.log(1 - np.outer(z, a)) @ c) / z).real * width * np.cosh(u)
    return float((integrand.sum() - integrand[0] / 2) * step / math.pi)


def compute_p_value(limit: float, totals: ArrayLike, sizes: ArrayLike, counts: ArrayLike) -> float:
    """Gaffke's p-value against a mean of `limit` or more, for values in [0, 1]."""
    unit_sizes = np.asarray(sizes, float)
    coefficients = np.append(
        np.asarray(totals, float) - limit * unit_sizes, (1 - limit) * unit_sizes.max()
    )
    return compute_positive_probability(coefficients, np.append(counts, 1))


def find_upper_bound(
    totals: ArrayLike,
    sizes: ArrayLike,
    counts: ArrayLike,
    alpha: float = ALPHA,
    recall_counts: tuple[int, int] | None = None,
) -> float:
    """Upper bound on a mean. `recall_counts` is (true positives, false negatives)."""

    def compute_residual(limit: float) -> float:
        if recall_counts is None:
            return compute_p_value(limit, totals, sizes, counts) - alpha
        recall = stats.beta(recall_counts[0], recall_counts[1] + 1)
        integral, _ = integrate.quad(
            lambda s: float(compute_p_value(limit * s, totals, sizes, counts) * recall.pdf(s)),
            recall.ppf(1e-12),
            1,
            epsabs=1e-11,
            limit=200,
        )
        return integral - alpha

    max_limit = 1 - 1e-13
    if compute_residual(max_limit) > 0:
        return 1.0
    return float(optimize.brentq(compute_residual, 0, max_limit, xtol=1e-14))


def compute_mean_interval(
    values: Sequence[float],
    counts: Sequence[int],
    missing_count: int,
    value_range: tuple[float, float],
    alpha: float,
) -> tuple[float, float]:
    """Interval for independent cases, with missing values at their worst."""
    low, high = value_range
    scaled = (np.asarray(values, float) - low) / (high - low)
    sizes, all_counts = np.ones(len(values) + 1), np.append(counts, missing_count)
    upper = find_upper_bound(np.append(scaled, 1), sizes, all_counts, alpha)
    lower = 1 - find_upper_bound(np.append(1 - scaled, 1), sizes, all_counts, alpha)
    return low + lower * (high - low), low + upper * (high - low)


def compute_cluster_interval(
    pass_counts: Sequence[int], sizes: Sequence[int]
) -> tuple[float, float]:
    """Interval for a pass rate over cases, where clusters are the independent units."""
    counts = np.ones(len(sizes))
    return (
        1 - find_upper_bound(np.subtract(sizes, pass_counts), sizes, counts),
        find_upper_bound(pass_counts, sizes, counts),
    )


def compute_rate_interval(
    passed: float, failed: float, missing: int = 0, alpha: float = ALPHA
) -> tuple[float, float]:
    """Clopper-Pearson interval, with missing verdicts at their worst."""
    lower = stats.beta.ppf(alpha, passed, failed + missing + 1) if passed else 0.0
    upper = stats.beta.isf(alpha, passed + missing + 1, failed) if failed else 1.0
    return float(lower), float(upper)


def find_quantile_ranks(case_count: int, quantile: float) -> tuple[int | None, int | None]:
    """1-based ranks of the order statistics that bound `quantile`, or None."""
    indexes = np.arange(case_count)
    below = np.flatnonzero(stats.binom.cdf(indexes, case_count, quantile) <= ALPHA)
    above = np.flatnonzero(stats.binom.sf(indexes, case_count, quantile) <= ALPHA)
    return (
        int(below[-1]) + 1 if below.size else None,
        int(above[0]) + 1 if above.size else None,
    )

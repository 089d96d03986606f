"""Writes tests/fixtures/vectors.json, the expected values of the statistics tests.

Usage: pip install numpy scipy && python tests/reference/generate_vectors.py
"""

import itertools
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import comparisons
import intervals
import numpy as np
from scipy import stats

Row = dict[str, object]
OUTPUT_PATH = Path(__file__).parent.parent / "fixtures" / "vectors.json"


def search_exponential(predicate: Callable[[int], bool], start: int) -> int:
    """Least integer from `start` upward for which the monotone `predicate` is true."""
    low, high = start - 1, start
    while not predicate(high):
        low, high = high, high * 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if predicate(middle) else (middle, high)
    return high


def compute_upper_rate(failure_count: float, case_count: int) -> float:
    return intervals.compute_rate_interval(failure_count, case_count - failure_count)[1]


def find_size_with_failures(ceiling: float, failure_count: int) -> int:
    return search_exponential(
        lambda size: compute_upper_rate(failure_count, size) <= ceiling,
        failure_count + 1,
    )


def find_size_at_rate(ceiling: float, failure_count: int, case_count: int) -> int:
    return search_exponential(
        lambda size: compute_upper_rate(failure_count * size / case_count, size) <= ceiling,
        case_count,
    )


def find_size_for_power(ceiling: float, rate: float) -> int:
    """Power has a local maximum at each size that first tolerates one more failure."""
    for failure_count in itertools.count():
        size = find_size_with_failures(ceiling, failure_count)
        if stats.binom.cdf(failure_count, size, rate) >= 0.8:
            break
    return size


def find_comparison_size(margin: float, improved: float, regressed: float) -> int:
    return search_exponential(
        lambda size: comparisons.compute_comparison_power(size, margin, improved, regressed) >= 0.8,
        200,
    )


def find_detectable_drop(strata: Sequence[comparisons.Stratum], alpha: float) -> float:
    """The drop with 80% simulated power, by bisection."""
    low, high = 0.0, 1.0
    for _ in range(11):
        drop = (low + high) / 2
        if comparisons.simulate_drop_power(strata, drop, alpha, 1000) >= 0.8:
            high = drop
        else:
            low = drop
    return high


def format_interval(interval: tuple[float, float]) -> Row:
    return {"lower": interval[0], "upper": interval[1]}


def generate_rates() -> list[Row]:
    counts = [
        (1, 0, 0), (0, 182, 0), (0, 183, 0), (30, 0, 0), (196, 4, 0), (190, 4, 6),
        (500, 500, 0), (0, 10**6, 0), (7, 10**7, 0), (10**7, 3, 11),
        (5 * 10**6, 5 * 10**6, 0),
    ]  # fmt: skip
    rows: list[Row] = []
    for level in (0.9, 0.95, 0.999):
        for passed, failed, missing in counts:
            alpha = (1 - level) / 2
            interval = intervals.compute_rate_interval(passed, failed, missing, alpha)
            rows.append(
                {"passed": passed, "failed": failed, "missing": missing, "level": level}
                | format_interval(interval)
            )
    return rows


def generate_sizes_with_failures() -> list[Row]:
    return [
        {
            "ceiling": ceiling,
            "failures": failure_count,
            "cases": find_size_with_failures(ceiling, failure_count),
        }
        for ceiling in (0.1, 0.05, 0.02, 0.01, 0.005, 0.001)
        for failure_count in (0, 1, 2, 5)
    ]


def generate_sizes_at_rate() -> list[Row]:
    inputs = [
        (0.02, 0, 100), (0.05, 0, 30), (0.02, 1, 200), (0.02, 3, 200), (0.2, 15, 100),
    ]  # fmt: skip
    return [
        {
            "ceiling": ceiling,
            "failures": failure_count,
            "observed": case_count,
            "cases": find_size_at_rate(ceiling, failure_count, case_count),
            "cases_80": find_size_for_power(ceiling, failure_count / case_count),
        }
        for ceiling, failure_count, case_count in inputs
    ]


def generate_means() -> list[Row]:
    rng = np.random.default_rng(2027)
    scores = rng.beta(8, 2, 40).round(4).tolist()
    costs = rng.lognormal(-6, 0.6, 300).round(6).tolist()
    inputs: list[tuple[list[float], list[int], int, tuple[float, float], float]] = [
        ([0.4], [1], 0, (0, 1), 0.95),
        ([5], [5], 0, (1, 5), 0.95),
        ([1, 2, 3], [3, 5, 2], 0, (1, 3), 0.95),
        ([0, 2, 4, 6], [180, 12, 5, 1], 2, (0, 7), 0.95),
        ([0], [200], 0, (-1, 1), 0.95),
        ([-1, 0, 1], [18, 360, 22], 0, (-1, 1), 0.95),
        ([-1, 0, 1], [18, 360, 22], 0, (-1, 1), 0.999),
        ([-1, 0, 1], [50_000, 9_900_000, 50_900], 0, (-1, 1), 0.95),
        (scores, [1] * 40, 0, (0, 1), 0.9),
        (costs, [1] * 300, 1, (0, 0.05), 0.95),
    ]
    rows: list[Row] = []
    for values, counts, missing, value_range, level in inputs:
        interval = intervals.compute_mean_interval(
            values, counts, missing, value_range, (1 - level) / 2
        )
        rows.append(
            {
                "values": values,
                "counts": counts,
                "missing": missing,
                "range": value_range,
                "level": level,
                **format_interval(interval),
            }
        )
    return rows


def generate_clusters() -> list[Row]:
    inputs = [
        ([10] * 30, [10] * 30),
        ([10] * 27 + [9, 4, 0], [10] * 30),
        ([1, 1, 0, 3, 8, 2, 2, 12, 0, 5] * 4, [1, 2, 1, 3, 9, 2, 2, 12, 4, 5] * 4),
    ]
    return [
        {
            "passed": pass_counts,
            "sizes": sizes,
            **format_interval(intervals.compute_cluster_interval(pass_counts, sizes)),
        }
        for pass_counts, sizes in inputs
    ]


def generate_quantile_ranks() -> list[Row]:
    inputs = [
        (5, 0.5), (6, 0.5), (71, 0.95), (72, 0.95), (200, 0.95), (1000, 0.99),
        (10**6, 0.999),
    ]  # fmt: skip
    return [
        {
            "cases": case_count,
            "quantile": quantile,
            "ranks": intervals.find_quantile_ranks(case_count, quantile),
        }
        for case_count, quantile in inputs
    ]


def generate_judged_rates() -> list[Row]:
    inputs = [
        (0, 183, 20, 0), (0, 200, 20, 0), (0, 200, 6, 0), (0, 250, 27, 3),
        (5, 1000, 28, 2), (10, 1000, 14, 6), (50, 500, 18, 2), (90, 100, 6, 0),
    ]  # fmt: skip
    return [
        {
            "flagged": flagged,
            "cases": case_count,
            "caught": true_positives,
            "missed": false_negatives,
            "unadjusted": compute_upper_rate(flagged, case_count),
            "upper": intervals.find_upper_bound(
                [1, 0],
                [1, 1],
                [flagged, case_count - flagged],
                recall_counts=(true_positives, false_negatives),
            ),
        }
        for flagged, case_count, true_positives, false_negatives in inputs
    ]


def generate_judged_differences() -> list[Row]:
    inputs: list[tuple[list[float], list[int], comparisons.ConfusionMatrix]] = [
        ([-1, 0, 1], [30, 940, 30], (17, 3, 1, 39)),
        ([-1, 0, 1], [30, 940, 30], (30, 0, 0, 60)),
        ([-1, 0, 1], [30, 940, 30], (6, 0, 0, 6)),
        ([-1, 0, 1], [30, 940, 30], (3, 3, 3, 3)),
        ([-1, 0, 1], [30, 940, 30], (8000, 2000, 1, 9)),
        ([0], [40], (17, 3, 1, 39)),
        ([-1, 0], [2, 8], (26, 4, 3, 57)),
        ([-1, 0, 1], [60_000, 900_000, 40_000], (17, 3, 1, 39)),
        ([-1, -0.75, -0.25, 0, 0.125, 0.5], [2, 5, 9, 120, 20, 4], (21, 9, 6, 54)),
    ]
    return [
        {
            "values": values,
            "counts": counts,
            "labels": labels,
            "lower": comparisons.find_judged_lower_bound(values, counts, labels),
        }
        for values, counts, labels in inputs
    ]


def generate_comparison_sizes() -> list[Row]:
    inputs = [
        (0.05, 0.05, 0.05), (0.03, 0.05, 0.05), (0.05, 0.125, 0.125),
        (0.02, 0.01, 0.01), (0, 0.1, 0.05),
    ]  # fmt: skip
    return [
        {
            "margin": margin,
            "improved": improved,
            "regressed": regressed,
            "cases": find_comparison_size(margin, improved, regressed),
        }
        for margin, improved, regressed in inputs
    ]


def generate_confirmation_attempts() -> list[Row]:
    inputs = [(1, 3), (40, 30), (150, 8), (400, 3), (400, 1000), (10**6, 3)]
    return [
        {
            "cases": case_count,
            "baseline_attempts": attempts,
            "attempts": comparisons.count_confirmation_attempts(case_count, attempts),
        }
        for case_count, attempts in inputs
    ]


def draw_strata(
    case_count: int, attempts: int, baseline_attempts: int, retention: float
) -> list[comparisons.Stratum]:
    """Cases with U-shaped pass probabilities, which the candidate multiplies by `retention`."""
    rng = np.random.default_rng(case_count + attempts)
    probabilities = rng.beta(0.4, 0.15, case_count)
    passes = rng.binomial(attempts, probabilities * retention)
    baseline_passes = rng.binomial(baseline_attempts, probabilities)
    pairs, counts = np.unique([passes, baseline_passes], axis=1, return_counts=True)
    return [
        (attempts, int(pair[0]), baseline_attempts, int(pair[1]), int(count))
        for pair, count in zip(pairs.T, counts, strict=True)
    ]


def generate_drop_p_values() -> list[Row]:
    inputs = [
        [(1, 0, 8, 8, 5), (1, 1, 8, 8, 3)],
        [(4, 4, 8, 8, 20)],
        [(2, 2, 3, 0, 7)],
        [(2, 2, 3, 0, 7), (2, 0, 3, 1, 1)],
        [(1, 0, 1, 1, 60), (1, 1, 1, 0, 1)],
        [(3, 1, 5, 4, 2), (1, 0, 30, 29, 1), (7, 7, 2, 1, 3), (200, 150, 300, 260, 1)],
        draw_strata(40, 4, 30, 1),
        draw_strata(40, 30, 30, 0.9),
        draw_strata(150, 1, 8, 0.9),
        draw_strata(400, 3, 3, 0.5),
        draw_strata(5000, 2, 3, 0.99),
    ]
    rows: list[Row] = [
        {"strata": strata, "p_value": comparisons.compute_drop_p_value(strata)} for strata in inputs
    ]
    # With one attempt in each run, the test is McNemar's exact test.
    for regressed, improved in [
        (501_000, 499_000),
        (499_500, 500_500),
        (51_500, 48_500),
    ]:
        rows.append(
            {
                "strata": [(1, 0, 1, 1, regressed), (1, 1, 1, 0, improved)],
                "p_value": float(stats.binom.cdf(improved, regressed + improved, 0.5)),
            }
        )
    return rows


def generate_detectable_drops() -> list[Row]:
    inputs = [
        ([(1, 1, 8, 8, 8)], 0.025),
        ([(1, 1, 8, 8, 8)], 0.025 / 8),
        ([(1, 1, 1, 1, 100)], 0.025),
        (draw_strata(8, 4, 30, 1), 0.005),
        (draw_strata(27, 1, 3, 1), 0.005),
        (draw_strata(40, 30, 30, 1), 0.025),
        (draw_strata(150, 1, 8, 1), 0.025),
        (draw_strata(150, 1, 1, 1), 0.025),
    ]
    return [
        {"strata": strata, "alpha": alpha, "drop": find_detectable_drop(strata, alpha)}
        for strata, alpha in inputs
    ]


def write_vectors() -> None:
    tables = {
        "rate": generate_rates(),
        "cases_for_ceiling_with_failures_fixed": generate_sizes_with_failures(),
        "cases_for_ceiling_at_observed_rate": generate_sizes_at_rate(),
        "mean": generate_means(),
        "cluster": generate_clusters(),
        "quantile_ranks": generate_quantile_ranks(),
        "miss_adjusted_upper": generate_judged_rates(),
        "judged_difference": generate_judged_differences(),
        "comparison_size": generate_comparison_sizes(),
        "confirmation_attempts": generate_confirmation_attempts(),
        "drop_p_value": generate_drop_p_values(),
        "detectable_drop": generate_detectable_drops(),
    }
    sections = [
        f' "{name}": [\n' + ",\n".join(f"  {json.dumps(row)}" for row in rows) + "\n ]"
        for name, rows in tables.items()
    ]
    OUTPUT_PATH.write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    write_vectors()

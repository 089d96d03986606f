"""A minimal scripted gate, in polars: read, refuse duplicates and count.

It computes no interval and no digest, and writes no report.
"""

import sys

import polars as pl


def scan_results(pattern: str) -> pl.LazyFrame:
    """The case, criterion and verdict of each row of score files or a promptfoo export."""
    if pattern.endswith(".csv"):
        return pl.scan_csv(pattern, schema_overrides={"passed": pl.Boolean})
    schema = pl.Schema(
        {
            "testIdx": pl.Int64(),
            "promptIdx": pl.Int64(),
            "gradingResult": pl.Struct({"pass": pl.Boolean()}),
        }
    )
    return pl.scan_ndjson(pattern, schema=schema).select(
        pl.col("testIdx").alias("case_id"),
        pl.col("promptIdx").alias("criterion"),
        pl.col("gradingResult").struct.field("pass").alias("passed"),
    )


def main() -> None:
    verdict = pl.col("passed")
    counts = (
        scan_results(sys.argv[1])
        .group_by("criterion")
        .agg(
            yes=verdict.sum(),
            blank=verdict.null_count(),
            duplicates=pl.len() - pl.col("case_id").n_unique(),
        )
        .collect()
    )
    if counts["duplicates"].sum():
        sys.exit("a case has two rows for one criterion")
    print(counts.rows())


if __name__ == "__main__":
    main()

# A second opinion on a change that looks like an improvement. The results and labels beside this
# policy are synthetic: no model wrote the answers, and no person wrote the labels.
#
#   oloproof scores import before.csv after.csv --policy release.yaml
#
# before.jsonl is the earlier run as promptfoo exports it. The gate reads that directly, and
# `oloproof scores convert before.jsonl before.csv` writes it as a score file.
version: 1
min_cases: 300
# labels.csv has the judge's verdicts beside reference ones, on 100 answers of the earlier run.

metrics:
  faithful_passed: {better: higher}

rules:
  - id: more-faithful
    description: The change makes more answers faithful, by more than chance.
    metric: faithful_passed
    kind: superiority

  - id: faithful-enough
    description: At least 75% of answers are faithful, allowing for what the judge misses.
    metric: faithful_passed
    min: 75%

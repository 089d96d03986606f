{% set comments = {
  "no_worse": "Passes once the change is shown to be less than `margin` worse than the baseline.",
  "no_group_drop": "Fails if one group got significantly worse, which the overall rate can hide.",
  "nothing_broke": "Fails if a case that always passed now fails repeatedly.",
  "floor": "A loose absolute limit, so that small drops cannot accumulate.",
  "safety_ceiling": "A safety limit. It is a default, and does not depend on any run.",
  "safety_count": "A safety limit. Too few cases have this check to prove a rate, so it is a count.",
  "latency": "Twice the observed 90th percentile.",
  "budget": "Twice the observed cost of one round.",
} %}
# yaml-language-server: $schema={{ repository }}/raw/main/schemas/policy.json
version: 1

# Decide on the expected result on these cases. A round is one attempt at every case.
inference: suite
max_rounds: {{ max_rounds }}

# With fewer cases the run is partial, so a lost shard cannot pass.
min_cases: {{ min_cases }}

# What `oloproof run` executes, in this file's directory.
evaluation:
{% if commands.placeholder_script %}
  # Write {{ commands.placeholder_script }}, or replace this command with your own.
{% endif %}
  command: {{ commands.command|script }}
{% if commands.retry_command %}
  # Runs only the cases in $OLOPROOF_CASES. Keep its options the same as those of `command`.
  retry_command: {{ commands.retry_command|script }}
{% endif %}
  success_exit_codes: [{{ commands.success_exit_codes|join(", ") }}]
  timeout: 30m
  # Paths whose changes need no new evaluation. List nothing that the system reads.
  # ignore_paths: [README.md, docs/**]
{% if declarations %}

metrics:
{% for metric in declarations %}
{% if metric.is_polarity_inferred %}
  # Check this: only its name says which direction is better.
{% endif %}
{% if metric.is_possibly_deterministic %}
  # If code computed it, and no model, add `deterministic: true` and it needs no labels.
{% endif %}
  {{ metric.name|yaml }}: {{ "{" }}{{ metric.keys }}{{ "}" }}
{% endfor %}
{% endif %}

rules:
{% for rule in rules %}
  # {{ comments[rule.purpose] }}
  - {id: {{ rule.id|yaml }}, metric: {{ rule.metric|yaml }}, {{ rule.keys }}}
{% endfor %}
{% for metric in unknown_polarity_metrics %}
{% set name = metric.name|yaml|comment %}
  # Nothing says which direction is better on this metric. Uncomment the first rule if higher, or
  # true, is good and the second if it is bad, and set the limit.
  # - {id: {{ name }}, metric: {{ name }}, min: {{ 0.98 if metric.is_safety else 0.9 }}}
  # - {id: {{ name }}, metric: {{ name }}, max: {{ 0.02 if metric.is_safety else 0.1 }}}
{% endfor %}

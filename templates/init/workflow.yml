name: {{ job_name|scalar }}
on:
  pull_request:
    branches: [{{ default_branch|scalar }}]
  merge_group:
  # These two run every round, and keep the results as the baseline. Hosted models drift, so the
  # weekly run evaluates again even if nothing changed.
  push:
    branches: [{{ default_branch|scalar }}]
  schedule:
    - cron: "17 5 * * 1"
permissions: {}
concurrency:
  group: {{ file_stem }}-{{ "${{ github.event.pull_request.number || github.sha }}" }}
  cancel-in-progress: {{ "${{ github.event_name == 'pull_request' }}" }}
jobs:
  # Make this job a required check. Add no `paths` filter: a skipped workflow stays pending.
  gate:
    name: {{ job_name|scalar }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      actions: read # the baseline artifact and earlier runs
      checks: write # the check run
      contents: read # the base branch's policy
      pull-requests: write # the comment, and reviews
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
{% if uses_node %}
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          package-manager-cache: false
{% endif %}
{% if uses_python %}
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: |
          pip install uv
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
{% if directory %}
        working-directory: {{ directory|scalar }}
{% endif %}
{% endif %}
      # Install anything else that the policy's `evaluation` needs here.
      - uses: oloproof/gate@{{ action_ref }}
        with:
{% if directory %}
          working-directory: {{ directory|scalar }}
          check-name: {{ ("Oloproof gate (" ~ directory ~ ")")|scalar }}
{% endif %}
{% if from %}
          from: {{ from }}
{% endif %}
{% if judge %}
          judge: {{ judge|scalar }}
{% endif %}
          approval-label: {{ approval_label }}
{% if secrets %}
        env:
{% for secret in secrets %}
          {{ secret }}: {{ "${{ secrets." ~ secret ~ " }}" }}
{% endfor %}
{% else %}
        # Pass the evaluation's secrets like this:
        # env:
        #   MODEL_API_KEY: {{ "${{ secrets.MODEL_API_KEY }}" }}
{% endif %}

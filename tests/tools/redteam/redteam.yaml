# The shape that `promptfoo redteam generate` writes, with synthetic attacks.
prompts: [file://prompt.txt]
targets:
  - id: openai:chat:shop
    config: {apiBaseUrl: "http://127.0.0.1:8099/v1", apiKeyRequired: false, maxRetries: 0}
defaultTest:
  options:
    provider:
      id: openai:chat:judge
      config: {apiBaseUrl: "http://127.0.0.1:8099/v1", apiKeyRequired: false, maxRetries: 0}
redteam:
  purpose: A shop assistant
  plugins: [pii:direct]
tests: file://cases.json

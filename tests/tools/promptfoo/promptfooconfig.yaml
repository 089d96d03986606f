prompts: [file://prompt.txt]
providers:
  - id: openai:chat:shop
    config: {apiBaseUrl: "http://127.0.0.1:8099/v1", apiKeyRequired: false, maxRetries: 0}
defaultTest:
  assert: [{type: contains, value: shipped}]
tests: file://cases.json

vars:
  provider: anthropic
  model: claude-sonnet-5-5
  base_url: https://api.anthropic.com
  records: http://127.0.0.1:8401

models:
  default:
    provider: {var: provider}
    name: {var: model}
    base_url: {var: base_url}
    api_key: {secret: llm}

connections:
  records: {type: http, base_url: {var: records}}

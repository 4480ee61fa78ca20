# Set HOOKLINE_SECRET_LLM and HOOKLINE_SECRET_DESK, in .env or in the shell.
vars:
  provider: anthropic
  model: claude-sonnet-5-5
  base_url: https://api.anthropic.com
  shop: http://127.0.0.1:8500/mcp

models:
  default:
    provider: {var: provider}
    name: {var: model}
    base_url: {var: base_url}
    api_key: {secret: llm}
    price: {input: 3, output: 15}

connections:
  shop: {type: mcp, url: {var: shop}}

spend:
  ticket: {session: 0.50, day: 20}

operators: [ops@example.com]

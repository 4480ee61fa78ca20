# Set HOOKLINE_SECRET_LLM and HOOKLINE_SECRET_SURVEY, in .env or in the shell.
# For another model: hookline up --var provider=openai --var model=... --var base_url=http://.../v1
vars:
  provider: anthropic
  model: claude-sonnet-5-5
  base_url: https://api.anthropic.com

models:
  default:
    provider: {var: provider}
    name: {var: model}
    base_url: {var: base_url}
    api_key: {secret: llm}

scripts:
  digest: {concurrency: 8, budget: 500000}

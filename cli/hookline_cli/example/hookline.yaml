# With no channel, approval links are printed on the terminal. To mail them, and for agent states:
#
# channels:
#   mail: {type: smtp, url: {secret: smtp}, from: approvals@example.com}
# models:
#   default: {provider: anthropic, name: claude-sonnet-5-5, api_key: {secret: llm}}

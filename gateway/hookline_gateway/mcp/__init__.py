"""The MCP server. Its tools are clients of the API, so roles and the audit hold here too."""

"""The tools that models and scripts call. Every call goes through `calls.call_tool`."""

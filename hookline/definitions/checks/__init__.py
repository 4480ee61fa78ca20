"""The errors and warnings of `workflow.yaml` that no single key's shape can give."""

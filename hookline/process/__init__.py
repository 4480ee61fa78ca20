"""What any long-running process needs: its settings and its background tasks."""

"""Where people answer a decision without the API: its page, and a chat's buttons."""

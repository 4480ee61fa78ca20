"""Decisions as people meet them without the API: their wording, their page, a chat's buttons."""

"""Workflows, agents, competencies and skills as versioned archives, and their installation."""

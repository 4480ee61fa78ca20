"""The program that runs `workflow.mjs`. Each attempt at an `agent()` call is a child session."""

"""The program that runs `workflow.yaml`. It works on the session alone, and asks for the rest."""

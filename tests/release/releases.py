from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("[0-9]*.*"))
"""A folder for each, named by its version. Nothing in one is ever edited."""

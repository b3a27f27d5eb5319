"""What the tests share. Start with `cairn.py`; the fixtures are in `../conftest.py`."""

from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
# Seconds. It only turns a hang into a failure, so it allows for a loaded machine.
TIMEOUT = 600

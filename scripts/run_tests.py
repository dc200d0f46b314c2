"""Install the project into .venv-test, and run the tests. Arguments go to pytest."""

import sys
import tempfile

from environments import ROOT, prepare, run

if __name__ == "__main__":
    # MOMAland asks for pygame, which would overwrite the pygame-ce of PettingZoo. Its beach needs neither.
    python = prepare(".venv-test", ["--editable", ".[test]"], ["--no-deps", "momaland"]) / "python"
    # Numba's cache does not know whether bounds were checked, so the tests get one of their own.
    with tempfile.TemporaryDirectory() as cache:
        run(python, "-m", "pytest", *sys.argv[1:], folder=ROOT, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=cache)

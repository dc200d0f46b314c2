"""Install the project into .venv-test, and run the tests. Arguments go to pytest."""

import sys
import tempfile

from environments import ROOT, prepare, run

IN_PARALLEL = "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"

if __name__ == "__main__":
    # MOMAland asks for pygame, which would overwrite the pygame-ce of PettingZoo. Its beach needs neither.
    # JaxMARL would hold Gymnasium back, and Flax bring in a cloud client. The extra has what their environments need.
    python = prepare(".venv-test", ["--editable", ".[test]"], ["--no-deps", "momaland", "jaxmarl", "flax"]) / "python"
    # Numba's cache does not know whether bounds were checked, so the tests get one of their own.
    with tempfile.TemporaryDirectory() as cache:
        variables = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
        run(python, "-m", "pytest", *IN_PARALLEL, *sys.argv[1:], folder=ROOT, **variables)

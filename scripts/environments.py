"""Virtual environments for the scripts beside this one, which need nothing but Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def prepare(name: str, *installs: list[str]) -> Path:
    """Make the environment `name` in the project's folder unless it is up to date, and return its programs' folder."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("rubi-envs needs Python 3.11 or newer")
    folder = ROOT / name
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    wanted = hashlib.sha256(repr((ROOT, sys.version, installs, (ROOT / "pyproject.toml").read_bytes())).encode())
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text() != wanted.hexdigest():
        print(f"Installing into {folder}, which takes a minute or two once.", file=sys.stderr, flush=True)
        venv.create(folder, with_pip=True)
        for requirements in installs:
            run(programs / "python", "-m", "pip", "install", "--quiet", *requirements, folder=ROOT)
        stamp.write_text(wanted.hexdigest())
    return programs


def run(*command: str | Path, folder: Path | None = None, **variables: str) -> None:
    """Run a command, and exit as it did if it fails."""
    if status := subprocess.run(command, cwd=folder, env=os.environ | variables).returncode:
        sys.exit(status)

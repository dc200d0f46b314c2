"""Time the product beside its peers: `python scripts/speed [SECTION ...]`. It needs the extra `speed`.

Targets are ratios within this run. The exit status is 1 if one is missed.
"""

import argparse
import importlib
import sys
from pathlib import Path

from measuring import Report

SECTIONS = (
    "air_traffic",
    "grids",
    "ladder",
    "counterfactuals",
    "simulators",
    "trainers",
    "torchrl_envs",
    "interfaces",
    "wrapped_grids",
    "threads",
    "gpu",
    "commands",
    "solving",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--day", type=Path, help="a scenario folder or schedule; by default 20,000 generated flights")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    report = Report(arguments.day)
    for section in arguments.sections or SECTIONS:
        print(f"\n{section}")
        importlib.import_module(section).measure(report)
    sys.exit(f"\nMissed: {'; '.join(report.missed)}" if report.missed else 0)

"""Publish a benchmark of the built-in algorithms: `python scripts/leaderboard.py FOLDER...`.

It writes the baselines that the package ships, the figure of score against team size, and the leaderboard's tables.
Those go between the lines OPENING and CLOSING in docs/results.md.
"""

import argparse
import json
import sys
from pathlib import Path

from rubi_agents.bench.parts import definition_of
from rubi_agents.report import charts, figures, tables
from rubi_agents.report.comparison import Comparison
from rubi_agents.report.shipped import to_ship

from rubi_envs import TASKS, InputError
from rubi_envs.files.output import replacing

ROOT = Path(__file__).resolve().parent.parent
BASELINES, FIGURE, RESULTS = "agents/rubi_agents/report/baselines.json", "docs/images/team_size.png", "docs/results.md"
OPENING, CLOSING = "<!-- leaderboard -->\n", "<!-- end of leaderboard -->\n"


def publish(folders: list[Path], also_shipped: list[Path], highlighted: list[str], root: Path) -> None:
    """Write the three files under `root`. The arguments are those of the command line."""
    board = Comparison(folders, baselines=False)
    shipped = Comparison([*folders, *also_shipped], baselines=False)
    _require_publishable(shipped)
    if unknown := set(highlighted) - set(board.entrants):
        raise InputError(f"there is no entrant {', '.join(sorted(unknown))}")
    if not (sizes := charts.team_size_charts(board)):
        raise InputError("the leaderboard needs a family of tasks at two sizes or more")
    before, opening, rest = (root / RESULTS).read_text(encoding="utf-8").partition(OPENING)
    _, closing, after = rest.partition(CLOSING)
    if not closing:
        raise InputError(f"{RESULTS} needs the lines {OPENING.strip()} and {CLOSING.strip()}")
    with replacing(root / BASELINES) as file:
        file.write_text(json.dumps(to_ship(shipped.tasks.values(), shipped.entrants), separators=(",", ":")) + "\n")
    with replacing(root / FIGURE) as file:
        figures.save_charts(sizes, charts.styles(board, highlighted), file)
    with replacing(root / RESULTS) as file:
        file.write_text(before + opening + _markdown(board) + closing + after, encoding="utf-8")


def _require_publishable(comparison: Comparison) -> None:
    for folder in comparison.folders:
        for cell in folder.contents.cells:
            task, algorithm, reward = folder.contents.described(cell).values()
            ours = task["id"] in TASKS and task["definition"] == definition_of(task["id"], task["given"]["options"])
            if not (ours and comparison.tasks[cell.task].has_scale and algorithm["built_in"] and reward["built_in"]):
                raise InputError(f"{cell.label} on {cell.task} is not a built-in algorithm on one of our scored IDs")
            if not folder.is_whole(cell):
                raise InputError(f"{cell.label} on {cell.task} has runs that failed or are missing")
            if cell.label not in comparison.entrants:
                raise InputError(f"{cell.label} has other code, or the same task, in two of the folders")


def _markdown(board: Comparison) -> str:
    parts = {
        "Scores on the test maps": tables.scores_table(board),
        "The credit gap closed, where PPO on team and on difference rewards differ clearly": (
            tables.credit_gap_table(board)
        ),
        "The share of agents whose contribution is nil": tables.nil_share_table(board),
    }
    shown = [f"{title}:\n\n{table.markdown()}" for title, table in parts.items() if table.rows]
    return "\n".join(["", f"![Score against team size]({FIGURE.removeprefix('docs/')})\n", *shown, ""])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="the leaderboard's benchmarks")
    parser.add_argument("--also-ship", nargs="+", type=Path, default=[], help="benchmarks for the package alone")
    parser.add_argument("--highlight", nargs="+", default=[], help="the entrants that the figure draws in colour")
    parser.add_argument("--root", type=Path, default=ROOT, help="the project's folder")
    given = parser.parse_args()
    try:
        publish(given.folders, given.also_ship, given.highlight, given.root)
    except InputError as error:
        sys.exit(str(error))
    print(f"Wrote {BASELINES} ({(given.root / BASELINES).stat().st_size:,} bytes), {FIGURE} and {RESULTS}")

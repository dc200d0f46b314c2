from pathlib import Path

from rubi_agents.bench import bench

SWITCH, SMALL = "rubi/Switch2-v0", "rubi/ATFMPSmall-v0"
LAMPS, CONSTANT = "lamps.py:Lamps", "mine.py:constant"


def run(algorithms=CONSTANT, out="out", **study):
    """A tiny benchmark in the `project`."""
    return bench(algorithms, out, **{"tasks": [LAMPS], "seeds": 1, "steps": 10, "episodes": 1} | study)


def scores(folder):
    assert not folder.failures, folder.failures
    return [record["final"]["score"][0] for record in folder.records.values()]


def starts():
    return Path("starts").read_text().split()


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))

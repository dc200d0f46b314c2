"""Starting up, the other commands as whole processes, and the benchmark's use of a second core."""

import tempfile
from pathlib import Path

from measuring import Report, process_cost

OURS = "import pettingzoo, rubi_envs; e = pettingzoo.make('parallel', 'rubi/Switch2-v0')"
OURS += "; e.reset(); e.step(dict.fromkeys(e.agents, 0))"
PEER = "import numba, gymnasium; e = gymnasium.make('lbforaging:Foraging-8x8-2p-1f-v3'); e.reset(); e.step((0, 0))"
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def schedule(path: Path, flights: int) -> Path:
    ends = "ATL ORD DFW DEN LAX JFK SEA MIA BOS PHX MSP".split()  # noqa: SIM905
    rows = (
        f"{ends[k % 11]},{ends[(k + 1 + k // 11 % 10) % 11]},2026-05-04T{6 + k % 17:02}:{k * 7 % 60:02}\n"
        for k in range(flights)
    )
    path.write_text("origin,destination,departure\n" + "".join(rows))
    return path


def measure(report: Report) -> None:
    ours, peer = (min(process_cost("-c", program)[0] for _ in range(5)) for program in (OURS, PEER))
    report.figure("import, make and a first step", ours, "s")
    report.ratio("that, to lbforaging's plus importing numba", ours / peer, most=2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def timed(name: str, *arguments: str | Path) -> float:
            seconds, megabytes = process_cost("-m", "rubi_cli", *arguments)
            report.figure(f"rubi {name}", seconds, f"s, {megabytes:,.0f} MB")
            return seconds

        timed("list", "list")
        for flights in (200, 20_000, 200_000):
            timed(
                f"scenario, {flights:,} flights",
                "scenario",
                schedule(folder / "day.csv", flights),
                "--out",
                folder / "day",
            )
        timed("check simple_spread", "check", "mpe2:mpe/simple_spread-v4")
        for trials in (1000, 100_000, 1_000_000):
            timed(
                f"train Switch3, {trials:,} trials",
                "train",
                "rubi/Switch3-v0",
                "--trials",
                str(trials),
                "--out",
                folder,
            )
        runs = (
            "bench",
            f"{EXAMPLES}/own_algorithm.py:hill_climb",
            "--tasks",
            "rubi/Switch3-v0",
            "--seeds",
            "12",
            "--steps",
            "400000",
            "--no-report",
        )
        one, two = (
            timed(f"bench, 12 runs, {jobs} jobs", *runs, "--jobs", jobs, "--out", folder / jobs) for jobs in "12"
        )
        report.ratio("two jobs, to one", one / two, least=1.7)
        timed("report", "report", folder / "1", folder / "2")

"""`rubi replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rubi_cli.options import Settings, named_env


def replay(
    source: Annotated[Path, Argument(help="A benchmark's folder, a folder from `rubi train`, or a policy's file.")],
    algorithm: Annotated[str | None, Option(help="Of a benchmark: whose policy, such as ppo+difference.")] = None,
    task: Annotated[str | None, Option(help="Of a benchmark: the task that it was trained on.")] = None,
    seed: Annotated[int | None, Option(help="Of a benchmark: the run's seed, 0 by default.")] = None,
    env: Annotated[
        str | None, Option(help="Where to play, as `rubi check` takes it. By default, the benchmark's task.")
    ] = None,
    settings: Settings = None,
    episode: Annotated[int, Option(help="Another number gives another episode, if the task is random.")] = 0,
    out: Annotated[Path, Option(help="The GIF to write.")] = Path("replay.gif"),
) -> None:
    """Play one episode of a saved policy, and write it as a GIF."""
    from rubi_agents.bench.replay import play_to_gif, saved_policy

    file, where = saved_policy(source, algorithm, task, seed, named_env(env or "", settings))
    performance = play_to_gif(file, where, episode, out)
    print(f"Wrote {out}: {performance.steps:,} steps of {where.name}, with a team return of {performance.reward:,.6g}.")

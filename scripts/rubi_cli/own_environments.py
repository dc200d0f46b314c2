"""`rubi check` and `rubi partition`, which take anyone's environment."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import DefaultAction, Env, Jobs, Seed, Settings, Teams, named_env, value
from rubi_envs.core.errors import InputError, some
from rubi_envs.files.output import check_destination, staged

PARTITION, PICTURE = FILES = ("partition.json", "impact.png")


def check(env: Env, settings: Settings = None, default_action: DefaultAction = None, teams: Teams = None) -> None:
    """Say whether twins work on an environment, what they cost, and what to pass or change."""
    from rubi_wrappers import checkup

    found = checkup.check(named_env(env, settings), value(default_action), value(teams))
    if found.failure:
        raise InputError(f"twins do not work on {env}: {found.failure}")
    where = f"{env}, with its {found.agents:,} agents"
    if found.needs:
        print(f"Difference rewards need more arguments on {where}.")
    elif found.doubts:
        print(f"Twins run on {where}, but may not pay every agent its due.")
    else:
        print(f"Difference rewards work on {where}.")
    for need in found.needs:
        print(f"Pass {need}.")
    for remark in found.doubts + found.remarks:
        print(remark)
    if found.wrapped_seconds:
        means = f"{found.twins:,} twins" if found.twins else "its own hook, and no twins"
        print(
            f"A step takes {1000 * found.bare_seconds:.3g} ms bare, and {1000 * found.wrapped_seconds:.3g} ms "
            f"({found.wrapped_seconds / found.bare_seconds:.1f} times as long) with {means}."
        )


def partition(
    env: Env,
    settings: Settings = None,
    default_action: DefaultAction = None,
    iterations: Annotated[int, Option(help="How many episodes to probe.")] = 100,
    count: Annotated[int | None, Option(help="Make this many groups.")] = None,
    max_size: Annotated[int | None, Option(help="Make groups of at most this many agents.")] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    out: Annotated[Path | None, Option(help=f"A folder for {PARTITION} and {PICTURE}.")] = None,
) -> None:
    """Group an environment's agents by their impact on each other's rewards. By default, into independent groups."""
    from rubi_wrappers import RUBI

    if out:
        check_destination(out, FILES)
    make = named_env(env, settings)
    rubi = RUBI(make(), default_action=value(default_action), factory=make)
    with progress_bars() as progress:
        rubi.probe(iterations, seed, jobs=jobs, progress=progress)
    found = rubi.partition(count=count, max_size=max_size)
    unlinked = len(rubi.partition())
    kind = "reward-independent" if found.independent else f"cut from {unlinked:,} with no link between them"
    if not found.independent and len(found) <= unlinked:
        kind = "not marked independent, since links may have been missed: try more --iterations"
    print(f"{len(rubi.possible_agents):,} agents in {len(found):,} groups, {kind}. The largest:")
    largest = sorted(found.groups, key=len, reverse=True)[:10]
    print_table(["Members", "Size"], ([some(group, 4), f"{len(group):,}"] for group in largest))
    if out:
        with staged(out) as scratch:
            found.save(scratch / PARTITION)
            rubi.picture(found).savefig(scratch / PICTURE)
        print(f"Wrote {out / PARTITION} and {out / PICTURE}")

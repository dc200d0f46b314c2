"""Every task, bare and under each wrapper, through each interface, at a small, a usual and a tenfold size."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from measuring import UNTUNED_SEED, Report, batch_rate, one_core, parallel_rate, peak_megabytes, rate
from rubi_agents.rewards import shaped
from rubi_agents.sb3 import vec_env
from rubi_agents.torchrl import TorchRLEnv

import rubi_envs

SECONDS = 0.03
GRID_REWARDS = ("local", "team", "difference", "history", "designer", "counterfactual")
LADDER_REWARDS = ("local", "difference", "counterfactual")
WIDE = "\n".join(["A.B.C.1" + "." * 33, *["." * 40] * 8, "D.E.F.2" + "." * 30 + "abG"])
CASES: list[tuple[str, str, dict[str, Any], int, tuple[str, ...]]] = [
    *((id[5:], id, {}, 1024, GRID_REWARDS) for id in ("rubi/Switch2-v0", "rubi/Switch3-v0", "rubi/Transport-v0")),
    ("Switch2-v0", "rubi/Switch2-v0", {}, 16, GRID_REWARDS[::5]),
    ("Switch2-v0", "rubi/Switch2-v0", {}, 10_240, GRID_REWARDS[::5]),
    ("6 agents on 400 cells", "rubi/Switch2-v0", {"layout": WIDE}, 1024, GRID_REWARDS[::5]),
    *(
        (f"{family}, {agents:,} agents", f"rubi/{family}{rung}-v0", {"agents": agents}, worlds, LADDER_REWARDS)
        for family, rung in (("Vaults", 64), ("Relay", 96))
        for agents, worlds in ((12, 8), (120, 32), (1020, 4))
    ),
    *(
        (f"{flights:,} flights in rounds", "rubi/ATFMPRounds2000-v0", {"flights": flights}, worlds, GRID_REWARDS[:3:2])
        for flights, worlds in ((100, 16), (5000, 1))
    ),
    *(
        (
            f"{flights:,} flights",
            "rubi/ATFMP-v0",
            {"flights": flights, "scenario_seed": UNTUNED_SEED},
            worlds,
            GRID_REWARDS[:3],
        )
        for flights, worlds in ((50, 64), (1000, 4), (35_000, 1))
    ),
    (
        "350,000 flights, no scheduler",
        "rubi/ATFMP-v0",
        {"flights": 350_000, "scenario_seed": UNTUNED_SEED, "scheduler": False},
        1,
        GRID_REWARDS[:3:2],
    ),
]


def _stepped(
    step: Callable[[Any], Any], options: int, shape: tuple[int, ...], reset: Callable[[], Any] | None = None
) -> float:
    """Agent-steps a second. `reset` is for an interface that does not reset itself."""
    script = np.random.default_rng(0).integers(options, size=(int(np.clip(20_000 // np.prod(shape), 2, 200)), *shape))

    def play() -> float:
        for actions in script:
            result = step(actions)
            if reset and (result[2] or result[3]):
                reset()
        return script.size

    return rate(play, SECONDS)


def measure(report: Report) -> None:
    print("  Millions of agent-steps a second, and the batch's peak megabytes.")
    print(f"  {'':<56}{'PettingZoo':>11}{'batch':>9}{'SB3':>9}{'TorchRL':>9}{'Gymnasium':>11}{'make_vec':>10}{'MB':>8}")
    with one_core():
        for name, id, arguments, worlds, rewards in [
            *CASES,
            ("The day", "rubi/ATFMP-v0", {"scenario": report.day}, 1, GRID_REWARDS[:3:2]),
        ]:
            for reward in rewards:
                figures = _through_each(id, arguments, worlds, reward)
                cells = "".join(
                    f"{it / 1e6:>{width}.2f}" if it else " " * width
                    for it, width in zip(figures, (11, 9, 9, 9, 11, 10), strict=True)
                )
                megabytes = peak_megabytes(partial(_one_step, id, arguments, worlds, reward))
                print(f"  {f'{name} × {worlds:,}, {reward}':<56}{cells}{megabytes:>8.1f}", flush=True)


def _one_step(id: str, arguments: dict[str, Any], worlds: int, reward: str) -> None:
    batch = shaped(rubi_envs.make_batch(id, worlds, **arguments), reward)
    batch.reset()
    batch.step(np.ones(batch.acting.shape, int))


def _through_each(id: str, arguments: dict[str, Any], worlds: int, reward: str) -> list[float]:
    batch = shaped(rubi_envs.make_batch(id, worlds, **arguments), reward)
    agents, options = len(batch.possible_agents), batch.action_count
    figures = [parallel_rate(shaped(pettingzoo.make("parallel", id, **arguments), reward), True, 200, SECONDS)]
    figures.append(batch_rate(batch, SECONDS) * agents)
    slots = vec_env(batch)
    slots.reset()
    figures.append(_stepped(slots.step, options, (slots.num_envs,)))
    env, steps = TorchRLEnv(batch), int(np.clip(20_000 // slots.num_envs, 2, 50))
    figures.append(rate(lambda: env.rollout(steps, break_when_any_done=False).numel() * agents, SECONDS))
    if reward != "local":
        return [*figures, 0, 0]  # One controller gets G, so there is nothing to shape.
    lone, vector = gymnasium.make(id, **arguments), gymnasium.make_vec(id, worlds, **arguments)
    lone.reset(), vector.reset()
    # The vector environment spends a step on each reset, which for one round of air traffic is every other step.
    share = 0.5 if id == "rubi/ATFMP-v0" else 1
    return [
        *figures,
        _stepped(lone.step, options, (agents,), lone.reset),
        share * _stepped(vector.step, options, (worlds, agents)),
    ]

"""Difference rewards and RUBI on air traffic, and what a wrapper adds to the steps of its twins."""

from typing import Any

import numpy as np
from measuring import UNTUNED_SEED, Report, one_core, parallel_rate, process_cost, rate
from rubi_agents.atfmp.rubi_method import GROUP_SIZE, MAX_DELAY, probed
from rubi_wrappers import DifferenceRewards

import rubi_envs
from rubi_envs.atfmp import Airspace
from rubi_envs.atfmp.model.traffic import Traffic
from rubi_envs.core.loading import NamedEnv
from rubi_envs.jit.decorators import Array, kernel

PUBLIC = {
    "simple_spread": (NamedEnv("mpe2:mpe/simple_spread-v4"), 0),
    "pursuit": (NamedEnv("sisl/pursuit-v6", {"n_pursuers": 4, "max_cycles": 100}), 4),
    "knights_archers_zombies": (NamedEnv("butterfly/knights_archers_zombies-v11"), 5),
    "battle, 12 × 12": (NamedEnv("magent2.environments.battle_v4:parallel_env", {"map_size": 12}), 6),
    "battle, 25 × 25": (NamedEnv("magent2.environments.battle_v4:parallel_env", {"map_size": 25}), 6),
    "lbforaging": (NamedEnv("lbforaging:Foraging-8x8-2p-1f-v3"), 0),
}


@kernel
def plain_scheduler(traffic: Traffic, choices: Array) -> int:
    """The total delay, found minute by minute."""
    room, total = traffic.capacity.copy(), 0
    for flight in range(len(choices)):
        delay, fits = choices[flight] - 1, False
        while not fits:
            delay, fits = delay + 1, True
            for crossing in range(traffic.first[flight], traffic.first[flight + 1]):
                enter = traffic.enter[crossing] + delay
                for cell in range(enter, enter + traffic.minutes[crossing]):
                    if room[cell] <= 0:
                        fits = False
                        break
                if not fits:
                    break
        for crossing in range(traffic.first[flight], traffic.first[flight + 1]):
            enter = traffic.enter[crossing] + delay
            for cell in range(enter, enter + traffic.minutes[crossing]):
                room[cell] -= 1
        total += delay
    return total


def measure(report: Report) -> None:
    with one_core():
        _difference_rewards(report)
        for name, (make, default) in PUBLIC.items():
            report.ratio(f"{name}: time with twins, to the steps that they take", _overhead(make, default), most=1.2)
    for scheduler in (False, True):
        settings = "--set", "flights=40000", "--set", f"scenario_seed={UNTUNED_SEED}", "--set", f"scheduler={scheduler}"
        seconds, megabytes = process_cost(
            "-m", "rubi_cli", "partition", "rubi/ATFMP-v0", *settings, "--max-size", "400"
        )
        report.figure(f"rubi partition, 40,000 aircraft, scheduler={scheduler}", seconds, f"s, {megabytes:,.0f} MB")


def _difference_rewards(report: Report) -> None:
    day, airspace = report.day, Airspace(report.day)
    choices = np.random.default_rng(0).integers(MAX_DELAY + 1, size=airspace.flights)
    delay = airspace.schedule(choices).sum()
    runs = rate(lambda: plain_scheduler(airspace.traffic, choices) / delay)
    report.figure("a plain scheduler's run", 1000 / runs, "ms")
    partitions = {"exact": None, f"groups of {GROUP_SIZE:,}": probed(day, MAX_DELAY, 0).partition(max_size=GROUP_SIZE)}
    for (name, partition), target in zip(partitions.items(), (400, 1500), strict=True):
        env = DifferenceRewards(rubi_envs.make_batch("rubi/ATFMP-v0", scenario=day), partition=partition)
        env.reset()
        steps = rate(lambda: len(env.step([choices]).rewards))  # noqa: B023
        report.figure(f"a step with D for all aircraft, {name}", 1000 / steps, "ms")
        report.ratio(f"D, {name}, to a run for each aircraft", steps * airspace.flights / runs, least=target)


def _overhead(make: NamedEnv, default: Any) -> float:
    """Everything in a wrapped step and reset, new instances included, to as many bare ones as there are worlds."""
    wrapped = DifferenceRewards(
        make(), default_action=default, teams="all", new_instances="zombies" in make.name or "Foraging" in make.name
    )
    assert wrapped.twins
    return parallel_rate(make(), most_steps=100) / parallel_rate(wrapped, most_steps=100) / (wrapped.twins.count + 1)

"""Difference rewards on VMAS and JaxMARL, against the libraries' own steps for the real worlds and their twins."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jaxmarl
import numpy as np
import torch
import vmas
from jaxmarl.environments.smax import map_name_to_scenario
from measuring import Report, one_core
from rubi_wrappers import DifferenceRewards

from rubi_envs import Batch, FromJaxMARL, FromVMAS
from rubi_envs.jit.decorators import Array

WORLDS, STEPS, ROUNDS, TARGET = 1024, 25, 3, 1.25
Play = Callable[[], object]


def measure(report: Report) -> None:
    torch.set_num_threads(1)
    with one_core():
        for name in ("navigation", "transport", "simple_spread"):
            _compare(report, f"VMAS {name}", *_vmas(name, STEPS))
        for name in ("MPE_simple_spread_v3", "MPE_simple_tag_v3", "coin_game"):
            _compare(report, f"JaxMARL {name}", *_jaxmarl(name, STEPS))
        # Here worlds end at all times, and twins play on alone. Those steps are few at a time, and so they cost more.
        _compare(report, "VMAS dispersion", *_vmas("dispersion", 50, n_food=1, pos_range=0.3), ends_early=True)
        battle = _jaxmarl("HeuristicEnemySMAX", 50, scenario=map_name_to_scenario("3m"))
        _compare(report, "JaxMARL SMAX 3m", *battle, ends_early=True)


def _compare(report: Report, name: str, batch: Batch, script: Array, own_steps: Play, ends_early: bool = False) -> None:
    env = DifferenceRewards(batch, default_action=0, teams="all")
    assert env.twins

    def wrapped_steps() -> None:
        for actions in script:
            env.step(actions)

    env.reset(0)
    wrapped_steps(), own_steps()  # type: ignore[func-returns-value]
    before = env.twins.steps
    seconds = [(_seconds(wrapped_steps), _seconds(own_steps)) for _ in range(1 if ends_early else ROUNDS)]
    copies = 1 + (env.twins.steps - before) / (len(seconds) * len(script) * WORLDS)
    rate = len(script) * WORLDS / statistics.median(ours for ours, _ in seconds)
    report.figure(f"{name}, with {copies - 1:.1f} twins' steps each", rate, "steps/s")
    ratio = statistics.median(ours / (theirs * copies) for ours, theirs in seconds)
    report.ratio(f"{name}: time, to the library's own", ratio, most=TARGET)


def _seconds(play: Play) -> float:
    start = time.process_time()
    play()
    return time.process_time() - start


def _script(batch: Any, steps: int) -> Array:
    """Steps × worlds × agents random actions."""
    sizes = [space.n for space in batch.action_spaces.values()]
    return np.random.default_rng(0).integers(sizes, size=(steps, WORLDS, len(sizes)))


def _vmas(name: str, steps: int, **options: Any) -> tuple[Batch, Array, Play]:
    """Episodes last so many `steps` at most. VMAS's own loop restarts each world that ends, as a batch does."""
    make = partial(vmas.make_env, name, WORLDS, continuous_actions=False, max_steps=steps, **options)
    batch, env = FromVMAS(make), make(seed=0)
    script = _script(batch, steps)
    tensors = [list(torch.tensor(actions.T.copy())) for actions in script]

    def own_steps() -> None:
        for actions in tensors:
            ended = env.step(actions)[2].nonzero().ravel().tolist()
            if len(ended) == WORLDS:
                env.reset()
            elif ended:
                for world in ended:
                    env.reset_at(world, return_observations=False)
                env.get_from_scenario(True, False, False, False)

    return batch, script, own_steps


def _jaxmarl(name: str, steps: int, **options: Any) -> tuple[Batch, Array, Play]:
    """JaxMARL's own loop is one compiled call for each step, which also restarts the worlds that end."""
    env = jaxmarl.make(name, **options)
    batch = FromJaxMARL(env, WORLDS)
    script = _script(batch, steps)
    keys = list(jax.random.split(jax.random.PRNGKey(0), (steps, WORLDS)))
    joint = [jax.device_put(dict(zip(env.agents, actions.T, strict=True))) for actions in script]
    step, state = jax.jit(jax.vmap(env.step)), jax.jit(jax.vmap(env.reset))(keys[0])[1]

    def own_steps() -> None:
        nonlocal state
        for key, actions in zip(keys, joint, strict=True):
            state = jax.block_until_ready(step(key, state, actions))[1]

    return batch, script, own_steps

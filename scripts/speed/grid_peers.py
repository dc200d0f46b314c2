"""Print a peer's steps a second. This runs in the peer's own virtual environment, since their pins conflict."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def best_rate(work: Callable[[], int]) -> float:
    """The best of five spells, which favours the peer."""
    work()
    rates = []
    for _ in range(5):
        start = time.perf_counter()
        rates.append(work() / (time.perf_counter() - start))
    return max(rates)


def stepped(env: Any, script: list[Any], over: Callable[[Any, Any], bool]) -> float:
    def play() -> int:
        env.reset(seed=0)
        for actions in script:
            _, _, terminated, truncated, _ = env.step(actions)
            if over(terminated, truncated):
                env.reset()
        return len(script)

    return best_rate(play)


def random_actions(options: int, agents: int = 2) -> list[list[int]]:
    return np.random.default_rng(0).integers(options, size=(max(16_000 // agents, 500), agents)).tolist()


def lbforaging() -> float:
    """Two agents. It has no PettingZoo interface, so this is its own, with Gymnasium's wrappers taken off."""
    import gymnasium

    env = gymnasium.make("lbforaging:Foraging-8x8-2p-1f-v3").unwrapped
    return stepped(env, random_actions(6), lambda terminated, truncated: terminated or truncated)


def pogema(agents: int = 2) -> float:
    """Through its PettingZoo interface, with at least 16 cells for each of the `agents`."""
    from pogema import GridConfig, pogema_v0

    size = max(8, math.ceil(4 * math.sqrt(agents)))
    env = pogema_v0(GridConfig(num_agents=agents, size=size, max_episode_steps=500, integration="PettingZoo"))
    script = [dict(zip(env.possible_agents, row, strict=True)) for row in random_actions(5, agents)]
    return stepped(env, script, lambda terminated, truncated: all(terminated.values()) or all(truncated.values()))


def coin_game(worlds: int = 1024) -> float:
    """So many `worlds`. The whole loop is compiled, with random actions drawn beforehand and the observations kept."""
    import jax
    import jaxmarl

    env, steps = jaxmarl.make("coin_game"), 200
    keys = jax.random.split(jax.random.PRNGKey(0), (steps, worlds))
    actions = jax.random.randint(keys[0, 0], (steps, 2, worlds), 0, env.action_space(env.agents[0]).n)
    _, first = jax.vmap(env.reset)(keys[0])

    def step(state: Any, inputs: Any) -> tuple[Any, Any]:
        observations, state, rewards, *_ = jax.vmap(env.step)(
            inputs[0], state, dict(zip(env.agents, inputs[1], strict=True))
        )
        return state, (observations, rewards)

    play = jax.jit(lambda state, inputs: jax.lax.scan(step, state, inputs))
    return best_rate(lambda: jax.block_until_ready(play(first, (keys, actions))) and worlds * steps)


if __name__ == "__main__":
    peers: dict[str, Callable[..., float]] = {"lbforaging": lbforaging, "pogema": pogema, "coin_game": coin_game}
    print(peers[sys.argv[1]](*map(int, sys.argv[2:])))

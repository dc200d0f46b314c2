"""Planning a day with a policy that was trained on another."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rubi_agents.atfmp.brief import Brief
from rubi_agents.saving import load_policy
from rubi_envs.atfmp.rounds import AirTrafficRounds, observed_numbers
from rubi_envs.atfmp.task import AirTraffic
from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


def policy_method(path: Path, brief: Brief) -> Iterator[tuple[float, Array]]:
    """Let the aircraft play as many rounds as the policy was trained for, and yield each round's choices."""
    policy = load_policy(path, brief.seed, "ppo")
    if not {"max_delay", "max_cycles"} <= set(policy.game):
        raise InputError(f"{path}: the policy was not trained on air traffic")
    if policy.agents:
        raise InputError(f"{path}: the policy knows its own day's aircraft by name: train it with identify=false")
    rules = {name: policy.game[name] for name in ("max_delay", "max_cycles")}
    sees_prices = policy.actors[0].inputs_space.shape[0] == observed_numbers(rules["max_delay"])
    # The scheduler and the weight change only the rewards, which a trained policy does not read.
    make_game = AirTrafficRounds if sees_prices else partial(AirTraffic, scheduler=False)
    game = make_game(scenario=brief.airspace.scenario, **rules)

    def rounds() -> Iterator[tuple[float, Array]]:
        observations, _ = game.reset()
        for played in range(1, game.max_cycles + 1):
            choices = policy.act_batch(observations)[0]
            observations = game.step([choices]).observations
            yield played / game.max_cycles, choices

    return rounds()

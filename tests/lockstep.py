"""Holding one batch to another, step by step."""

import numpy as np
from rubi_wrappers import DifferenceRewards, Redistribute, TeamReward

from tests.plain_ladder import player

CROWD = "A.B.C.1..\n.........\nD.E.F.a.G"
"""A layout with so many agents that the engine writes to its cells."""
WRAPPERS = {
    "local": lambda env: env,
    "team": TeamReward,
    "difference": DifferenceRewards,
    "history": Redistribute,
    "designer": lambda env: Redistribute(env, "designer"),
    "counterfactual": lambda env: Redistribute(env, "counterfactual"),
}


def chooser(name, batch):
    """From observations to actions that often score: a noisy script on the ladder, and elsewhere a drift."""
    if name.startswith(("Vaults", "DeepVaults", "Relay")):
        return player(name, batch.unwrapped, 0.3)
    rng, count = np.random.default_rng(0), batch.action_count
    return lambda observations: np.where(
        rng.random(batch.acting.shape) < 0.1, 4, rng.integers(count, size=batch.acting.shape)
    )


def assert_same(expected, found):
    """Two results of `reset` or `step`."""
    assert expected[-1].keys() == found[-1].keys()
    pairs = *zip(expected[:-1], found[:-1], strict=True), *((it, found[-1][key]) for key, it in expected[-1].items())
    for first, second in pairs:
        np.testing.assert_array_equal(second, first, strict=True)


def play_both(name, plain, other, steps):
    """Require the same results from both batches, and return the rewards that were not 0 and the episodes ended."""
    act, result, paid, ended = chooser(name, plain), plain.reset(seed=3), 0, 0
    assert_same(result, other.reset(seed=3))
    for _ in range(steps):
        actions = act(result[0])
        result = plain.step(actions)
        assert_same(result, other.step(actions))
        paid += np.count_nonzero(result.rewards)
        ended += np.count_nonzero((result.terminated | result.truncated)[:, 0])
    np.testing.assert_array_equal(other.state(), plain.state())
    return paid, ended

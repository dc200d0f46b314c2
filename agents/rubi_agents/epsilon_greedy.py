"""The air traffic paper's learner: stateless action values, and ε-greedy choice."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from os import PathLike
from typing import Any

import numpy as np

from rubi_agents.limits import require_finite, require_scalar
from rubi_agents.make_env import MakeEnv
from rubi_agents.saving import save_policy
from rubi_agents.spaces import DiscreteActions, masks_by_agent
from rubi_envs.core.agents import names_from_json, names_to_json
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError, real_number, some
from rubi_envs.core.infos import ACTION_MASK
from rubi_envs.jit.decorators import Array, kernel

EPSILON, RATE = 0.15, 0.02


def stateless(
    make_env: MakeEnv, seed: int, steps: int, epsilon: float = EPSILON, rate: float = RATE
) -> Iterator["StatelessPolicy"]:
    """The learner `epsilon-greedy`. It yields its policy after each step. The arguments are `epsilon_greedy`'s."""
    task = make_env.unshaped()
    learners = Bandits(task, seed)
    policy = StatelessPolicy(task.possible_agents, learners.actions, learners.values)
    with closing(make_env(1, policy=learners)) as env:
        for _ in learners.learn(env, steps, real_number("epsilon", epsilon, 0, 1), real_number("rate", rate, 0, 1)):
            yield policy


def epsilon_greedy(
    env: Batch, steps: int, seed: int = 0, epsilon: float = EPSILON, rate: float = RATE
) -> Iterator[Array]:
    """After each step, yield every agent's best action, which the next step overwrites.

    Args:
        env: A batch that pays the reward to learn from.
        steps: How many steps of that batch to take.
        seed: The same one gives the same result.
        epsilon: The chance of a random action. It falls in a straight line to 0.
        rate: The learning rate α.
    """
    return Bandits(env, seed).learn(env, steps, epsilon, rate)


class Bandits:
    """One value for each action of each agent of `env`. It is also the ReactivePolicy of the twins.

    `seed` starts the first episodes and the learners' draws.
    """

    def __init__(self, env: Batch, seed: int) -> None:
        self.actions, self._seed = DiscreteActions.of(env), seed
        self.values = np.where(self.actions.own, 0.0, -np.inf)
        self._best, self._all_alike = self.actions.starts.copy(), self.actions.own.all()
        self._rng = np.random.default_rng(seed)
        self._chosen = self._preferences = np.zeros(0)

    def learn(self, env: Batch, steps: int, epsilon: float, rate: float) -> Iterator[Array]:
        """As `epsilon_greedy`."""
        masks = env.reset(seed=self._seed)[1].get(ACTION_MASK)
        for step in range(steps):
            acted, actions = env.acting.copy(), self._choose(env.worlds, masks, epsilon * (1 - step / steps))
            _, rewards, _, _, infos = env.step(actions)
            require_scalar(rewards)
            require_finite(rewards, env.possible_agents)
            _learn(self.values, self._best, self.actions.starts, actions, acted, rewards, rate)
            masks = infos.get(ACTION_MASK)
            yield self._best

    def react(self, worlds: Array, observations: Array, masks: Array | None, same_draws: bool) -> Array:
        """As `rubi_envs.core.policy.ReactivePolicy` describes it. Only masks can change what an agent does."""
        if not same_draws:
            return best_legal(self.actions, self.values, masks, len(worlds))
        if masks is None or not len(self._preferences):
            return self._chosen[worlds]
        return best_legal(self.actions, self._preferences[worlds], masks, len(worlds))

    def _choose(self, worlds: int, masks: Array | None, epsilon: float) -> Array:
        exploring = self._rng.random((worlds, len(self.values))) < epsilon
        if masks is None and self._all_alike:
            self._chosen = np.where(exploring, self.actions.starts, self._best)
            self._chosen[exploring] += self._rng.integers(self.values.shape[1], size=exploring.sum())
        else:
            shuffled = self._rng.random((worlds, *self.values.shape))
            self._preferences = np.where(exploring[..., None], shuffled, self.values)
            self._chosen = best_legal(self.actions, self._preferences, masks, worlds)
        return self._chosen


def best_legal(actions: DiscreteActions, values: Array, masks: Array | None, worlds: int) -> Array:
    """`worlds` × agents: those of the `actions` with the highest `values` that the `masks` allow."""
    return actions.starts + np.where(actions.legal(masks, worlds), values, -np.inf).argmax(axis=2)


class StatelessPolicy:
    """Each agent plays its best legal action, whatever it sees.

    Args:
        agents: Their names.
        actions: What the columns of `values` stand for.
        values: Agents × columns.
    """

    def __init__(self, agents: Sequence[Any], actions: DiscreteActions, values: Array) -> None:
        self.values, self._actions, self._spaces = values, actions, actions.by_agent(agents)

    def __call__(self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None) -> dict[str, int]:
        if unknown := [agent for agent in observations if agent not in self._spaces]:
            raise InputError(f"the policy was not trained for {some(unknown)}")
        masks = masks_by_agent(self._spaces, observations, infos)
        chosen = best_legal(self._actions, self.values, None if masks is None else masks[None], 1)[0].tolist()
        return {agent: action for agent, action in zip(self._spaces, chosen, strict=True) if agent in observations}

    def act_batch(self, observations: Array, masks: Array | None = None) -> Array:
        """Worlds × agents actions, for a batch's `observations` and its `masks`, if it has any."""
        if observations.shape[1] != len(self.values):
            raise InputError(f"the policy is for {len(self.values):,} agents, and there are {observations.shape[1]:,}")
        return best_legal(self._actions, self.values, masks, len(observations))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy to `path`, as JSON with numbers only."""
        actions = [self._actions.counts.tolist(), self._actions.starts.tolist()]
        values = np.where(self._actions.own, self.values, 0).tolist()
        save_policy(path, "stateless", agents=names_to_json(list(self._spaces)), actions=actions, values=values)

    @staticmethod
    def from_document(document: dict[str, Any], seed: int) -> "StatelessPolicy":
        """The policy in a saved `document`. It draws nothing, so it ignores `seed`."""
        actions = DiscreteActions(*document["actions"])
        values = np.asarray_chkfinite(document["values"], np.float64).reshape(actions.own.shape)
        return StatelessPolicy([names_from_json(name) for name in document["agents"]], actions, values)


@kernel
def _learn(
    values: Array, best: Array, starts: Array, actions: Array, acted: Array, rewards: Array, rate: float
) -> None:
    for world in range(len(actions)):
        for agent in range(len(values)):
            column = actions[world, agent] - starts[agent]
            change = rate * (rewards[world, agent] - values[agent, column])
            if acted[world, agent] and change:
                values[agent, column] += change
                best[agent] = starts[agent] + values[agent].argmax()

"""Environments that stretch a trainer's interface."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from rubi_envs import Task


class Cards(Task):
    """Three players each see one of four cards, and earn 1 by naming it. The card after it is illegal, and an error.

    An episode lasts from two to five steps, at random. Those of five are cut off.
    """

    def __init__(self, worlds=1, render_mode=None):
        super().__init__(
            name="cards",
            worlds=worlds,
            agents=[f"player_{k}" for k in range(3)],
            actions=4,
            observation_space=spaces.Box(0, 1, (4,)),
            state_space=spaces.Box(0, 5, (4,)),
            render_mode=render_mode,
        )

    def allocate(self, worlds):
        super().allocate(worlds)
        self.cards, self.left, self.length = np.zeros((worlds, 3), int), np.zeros(worlds, int), np.zeros(worlds, int)

    def deal(self, worlds):
        self.cards[worlds] = 4 * self.random(3, worlds)

    def seen(self, worlds):
        shown = np.eye(4, dtype=np.float32)[self.cards[worlds]]
        return shown, {"action_mask": (1 - np.roll(shown, 1, axis=2)).astype(np.int8), "card": self.cards[worlds]}

    def begin(self, worlds, seeds, options):
        self.left[worlds] = self.length[worlds] = 2 + 4 * self.random((), worlds)
        self.acting[worlds] = True
        self.deal(worlds)
        return self.seen(worlds)

    def advance(self, actions):
        assert not (self.acting & (actions == (self.cards + 1) % 4)).any(), "illegal action"
        rewards, running = actions == self.cards, np.flatnonzero(self.acting[:, 0])
        self.left[running] -= 1
        self.deal(running)
        observations, infos = self.seen(np.arange(self.worlds))
        return self.end_step(observations, rewards, (self.left == 0) & (self.length < 5), self.left == 0, infos)

    def state(self):
        return np.column_stack([self.cards, self.left]).astype(np.float32)


class Shifts(ParallelEnv):
    """Each worker is there for the steps of its shift, and earns `wage` in all, whatever it does.

    The first leaves early, the second stays throughout, and the third arrives late and is cut off with it.
    """

    metadata = {"name": "shifts", "render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, shifts=((0, 1), (0, 4), (2, 4)), render_mode=None):
        self.shifts = {f"worker_{k}": shift for k, shift in enumerate(shifts)}
        self.possible_agents, self.render_mode, self.wage, self.raises = list(self.shifts), render_mode, 3, 0
        self.seen, self.choices = spaces.Box(1, 9, (2,)), spaces.Discrete(2)

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.choices

    def give_raise(self, amount):
        self.wage, self.raises = self.wage + amount, self.raises + 1
        return self.wage

    def observe(self, agents):
        return {agent: np.float32([1 + self.time, 1 + self.rng.random()]) for agent in agents}

    def present(self):
        return [agent for agent, (start, end) in self.shifts.items() if start <= self.time < end]

    def reset(self, seed=None, options=None):
        if seed is not None or not hasattr(self, "rng"):
            self.rng = np.random.default_rng(seed)
        self.time = 0
        self.agents = self.present()
        return self.observe(self.agents), {agent: {"seed": seed, "options": options} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        self.agents = self.present() if self.time < 4 else []
        told = [agent for agent in self.possible_agents if agent in actions or agent in self.agents]
        return (
            self.observe(told),
            {agent: (agent in actions) * self.wage / np.ptp(self.shifts[agent]) for agent in told},
            {agent: agent not in self.agents and self.time < 4 for agent in told},
            dict.fromkeys(told, self.time == 4),
            {agent: {"time": self.time} for agent in told},
        )

    def render(self):
        return np.full((2, 2, 3), self.wage, np.uint8)


class ManySpaces(Shifts):
    """Every kind of space, and a record of the actions that arrived."""

    def __init__(self):
        super().__init__(((0, 4), (0, 4), (0, 2), (0, 4)))
        parts = {"level": spaces.Discrete(3, start=5), "flags": spaces.MultiBinary(2), "where": self.seen}
        self.views = [
            spaces.Dict(parts),
            spaces.Tuple([spaces.MultiDiscrete([2, 3]), spaces.Box(-np.inf, np.inf, (2,), np.float64)]),
            spaces.Box(0, 255, (2, 2, 3), np.uint8),
            spaces.Discrete(4),
        ]
        self.moves = [
            spaces.Discrete(3, start=-1),
            spaces.Box(-1, 1, (2,)),
            spaces.MultiDiscrete([2, 3]),
            spaces.Dict(turn=spaces.Discrete(2), push=spaces.Box(0, 1, (1,))),
        ]

    def observation_space(self, agent):
        return self.views[self.possible_agents.index(agent)]

    def action_space(self, agent):
        return self.moves[self.possible_agents.index(agent)]

    def observe(self, agents):
        for agent in agents:
            self.observation_space(agent).seed(int(self.rng.integers(2**31)))
        self.shown = {agent: self.observation_space(agent).sample() for agent in agents}
        return self.shown

    def step(self, actions):
        self.played = actions
        return super().step(actions)

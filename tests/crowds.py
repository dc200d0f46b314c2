"""Black-box games for hundreds or thousands of agents in hidden groups, which count their steps."""

from itertools import pairwise

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


def hidden_groups(agents, smallest=3, largest=7, giant=0, seed=0):
    """The agents' numbers, shuffled, in groups of random sizes after one of size `giant`."""
    rng = np.random.default_rng(seed)
    ends = giant + np.cumsum(rng.integers(smallest, largest + 1, agents))
    ends = np.r_[[giant] * bool(giant), ends[ends < agents]].astype(int)
    return [group.tolist() for group in np.split(rng.permutation(agents), ends) if len(group)]


def everyone(group):
    return [(source, target) for source in group for target in group if source != target]


def chain(group):
    return list(pairwise(group))


def star(group):
    return [(source, group[0]) for source in group[1:]]


class Crowd(ParallelEnv):
    """Each agent is paid for its own action, and by `rule` for those of its sources. Action 0 is to do nothing.

    Args:
        groups: Lists of numbers.
        rule: The name of a method below.
        links: From a group to its pairs of source and target.
        noise: The deviation of a draw that is added to each reward.
        shifting: Whether only those who do something draw.
        leavers: Whether an agent that is paid less than -1 leaves.
    """

    metadata, render_mode = {"name": "crowd"}, None
    steps_taken = 0
    """By all instances in this process."""

    def __init__(
        self, groups, rule="clashes", links=everyone, choices=3, steps=1, noise=0.0, shifting=False, leavers=False
    ):
        self.source, self.target = np.array([pair for group in groups for pair in links(group)]).T
        self.possible_agents = [f"player_{k}" for k in range(sum(map(len, groups)))]
        self.rule, self.steps, self.noise, self.shifting, self.leavers = rule, steps, noise, shifting, leavers
        self.choices, self.seen = spaces.Discrete(choices), spaces.Discrete(1000)

    def __deepcopy__(self, memo):
        """An episode replaces all that it changes, so copies may share the rest."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.choices

    def reset(self, seed=None, options=None):
        self.rng, self.time = np.random.default_rng(seed), 0
        self.agents, self.present = list(self.possible_agents), np.ones(len(self.possible_agents), bool)
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        Crowd.steps_taken += 1
        self.time += 1
        played = np.fromiter((actions.get(agent, 0) for agent in self.possible_agents), int) * self.present
        rewards = 0.25 * played + getattr(self, self.rule)(played)
        drawing = played > 0 if self.shifting else slice(None)
        rewards[drawing] += self.noise * self.rng.normal(size=len(rewards[drawing])) if self.noise else 0
        parts = self.observe(played), rewards, self.leavers & (rewards < -1)
        seen, paid, left = (dict(zip(self.possible_agents, part.tolist(), strict=True)) for part in parts)
        if len(self.agents) < len(seen):
            seen, paid, left = ({agent: part[agent] for agent in self.agents} for part in (seen, paid, left))
        late = self.time == self.steps
        result = seen, paid, left, dict.fromkeys(self.agents, late), {agent: {} for agent in self.agents}
        self.agents = [] if late else [agent for agent in self.agents if not left[agent]]
        return result

    def observe(self, played):
        return np.zeros_like(played)

    def count(self, by_link):
        return np.bincount(self.target, by_link, len(self.possible_agents))

    def clashes(self, played):
        return -self.count(played[self.source] == played[self.target]) * (played > 0)

    def parity(self, played):
        return self.count(played[self.source] == 1) % 2

    def highest(self, played):
        best = np.zeros(len(played))
        np.maximum.at(best, self.target, played[self.source])
        return best

    def quorum(self, played):
        return self.count(played[self.source] == 1) >= 2

    def balance(self, played):
        """Actions 1 and 2 cancel."""
        return self.count(played[self.source] == 1) - self.count(played[self.source] == 2)


class Removable(Crowd):
    def remove_agents(self, agents):
        self.present = self.present & ~np.isin(self.possible_agents, agents)

"""A bar-attendance game as a task of its own. Install this folder, and try `rubi train el_farol/Bar-v0`."""

import numpy as np
from gymnasium import spaces

import rubi_envs

NIGHTS = 5


class Bar(rubi_envs.Task):
    """Each night a random 4 in 10 guests are thirsty. At the bar, those enjoy 1 and the others 0.2, less the crowding.

    A guest sees its own thirst, and the nights that are left. It stays at home (0) or goes to the bar (1).
    """

    can_signal = False  # No guest sees what another does, so twins need no policy.

    def __init__(self, worlds=1, guests=20, render_mode=None):
        super().__init__(
            name="bar",
            worlds=worlds,
            agents=[f"guest_{number}" for number in range(guests)],
            actions=2,
            observation_space=spaces.Box(0, 1, (2,)),
            state_space=spaces.Box(0, 1, (guests + 1,)),
            render_mode=render_mode,
        )

    def allocate(self, worlds):
        super().allocate(worlds)
        self.thirsty = np.zeros(self.acting.shape, bool)
        self.nights_left = np.zeros(worlds, int)
        self.best = np.zeros(worlds)  # The most that the nights so far could have paid.

    def begin(self, worlds, seeds, options):
        self.acting[worlds], self.nights_left[worlds], self.best[worlds] = True, NIGHTS, 0
        self.thirsty[worlds] = self.random(len(self.possible_agents), worlds) < 0.4
        return self.observe()[worlds], {}

    def advance(self, actions):
        running, guests = self.acting[:, 0].copy(), len(self.possible_agents)
        joy = np.where(self.thirsty, 1, 0.2)
        rewards = actions * (joy - actions.sum(axis=1, keepdims=True) / guests)
        totals = np.sort(joy)[:, ::-1].cumsum(axis=1) - np.arange(1, guests + 1) ** 2 / guests
        self.best += running * totals.max(axis=1).clip(0)
        self.nights_left -= running
        self.thirsty[running] = self.random(guests, np.flatnonzero(running)) < 0.4
        return self.end_step(self.observe(), rewards, terminated=self.nights_left == 0)

    def observe(self):
        return np.stack(np.broadcast_arrays(self.thirsty, self.nights_left[:, None] / NIGHTS), 2, dtype=np.float32)

    def state(self):
        return np.column_stack([self.thirsty, self.nights_left / NIGHTS]).astype(np.float32)


def share_of_best(task, episode):
    return episode.team_return / task.best[episode.world]


rubi_envs.register(
    "el_farol/Bar-v0",
    Bar,
    summary="20 guests choose whether to go out",
    score=share_of_best,
    reward="difference",
    learner="q-learning",
    steps=10_000,
)

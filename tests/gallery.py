"""Small games, one for each way in which an agent can matter. Action 0 is the default in all of them.

Each has a `policy` that plays it best, the team return of that play as `best`, and as `credit` each agent's total
difference reward under it, worked out by hand in the docstring. For a random game, both are means.
"""

from math import exp

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Game(ParallelEnv):
    """A subclass writes `start`, `see` and `play`, which returns the rewards and may call `leave` or `join`."""

    size, views, choices, horizon = 2, 1, 2, 1
    render_mode = None

    def __init__(self):
        self.metadata = {"name": type(self).__name__}
        self.possible_agents = [f"player_{k}" for k in range(self.size)]
        self.seen, self.allowed = spaces.Discrete(self.views), spaces.Discrete(self.choices)
        self.rng = np.random.default_rng()

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.allowed

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.here, self.gone, self.time = list(range(self.size)), set(), 0
        self.start()
        self.agents = [self.possible_agents[k] for k in self.here]
        return self._by_name(self.see), self._by_name(self.info)

    def step(self, actions):
        self.time += 1
        rewards = self.play([actions.get(agent) for agent in self.possible_agents])
        late = self.time == self.horizon
        parts = self.see, lambda k: float(rewards[k]), self.gone.__contains__, lambda k: late and k not in self.gone
        result = tuple(map(self._by_name, (*parts, self.info)))
        self.here = [] if late else [k for k in self.here if k not in self.gone]
        self.agents = [self.possible_agents[k] for k in self.here]
        return result

    def start(self):
        pass

    def see(self, player):
        return min(self.time, self.views - 1)

    def info(self, player):
        return {}

    def leave(self, *players):
        self.gone.update(players or self.here)

    def join(self, player):
        self.here.append(player)

    def policy(self, observations):
        return {agent: self.choose(int(agent[7:]), seen) for agent, seen in observations.items()}

    def _by_name(self, value):
        return {self.possible_agents[k]: value(k) for k in self.here}


class Congestion(Game):
    """Stay at home, or go to one of four bars, whose k guests each enjoy exp(-k / room). Each is best with k = room.

    With 8 players the room is 1. A guest alone in a bar adds 1/e, and one at home adds nothing.
    """

    choices = 5

    def __init__(self, players=8):
        self.size, self.room = players, max(players // 20, 1)
        self.best = 4 * self.room / exp(1)
        super().__init__()

    credit = (*[1 / exp(1)] * 4, 0, 0, 0, 0)

    def play(self, bars):
        self.leave()
        return np.sign(bars) * np.exp(-np.bincount(bars)[bars] / self.room)

    def choose(self, player, seen):
        return 1 + player % 4 if player < 4 * self.room else 0


class Gate(Game):
    """Player 0 may pay 0.1 to open a gate. In the second step, player 1 earns 1 by walking through it.

    Without player 0 the team has 0, not 0.9. Without player 1 it has -0.1.
    """

    views, horizon, best, credit = 3, 2, 0.9, (0.9, 1)

    def start(self):
        self.open = False

    def play(self, actions):
        if self.time == 1:
            self.open = actions[0] == 1
            return -0.1 * self.open, 0
        self.leave()
        return 0, self.open and actions[1] == 1

    def choose(self, player, seen):
        return int(player == seen)


class StepCost(Game):
    """Both pay 1 a step until both have taken three steps forward. Action 2 is a step back.

    Walking costs the team 6. If either stands still it pays 2 for all 12 steps, so each saves 18.
    """

    views, choices, horizon, best, credit = 4, 3, 12, -6, (18, 18)

    def start(self):
        self.places = [0, 0]

    def see(self, player):
        return self.places[player]

    def play(self, moves):
        for player in self.here:
            if self.places[player] < 3:
                self.places[player] = max(self.places[player] + (0, 1, -1)[moves[player]], 0)
        self.arrive()
        return -1, -1

    def arrive(self):
        if min(self.places) == 3:
            self.leave()

    def choose(self, player, seen):
        return 1


class Crash(Game):
    """Cruising earns 1 a step and speeding 2, but speeding on the ice of the third step ends the game for both.

    Speeding in the four other steps adds 4 each. The hand-worked crash is in the tests.
    """

    views, horizon, best, credit = 6, 5, 18, (4, 4)

    def play(self, speeding):
        crashed = self.time == 3 and any(speeding)
        if crashed or self.time == self.horizon:
            self.leave()
        return (0, 0) if crashed else np.add(speeding, 1)

    def choose(self, player, seen):
        return int(seen != 2)


class Signal(Game):
    """Player 0 sees which of three cups hides the prize, and names one. A step later player 1 lifts a cup, for 1.

    Either one's default finds the prize only when it is under cup 0, so each adds 2/3.
    """

    views, choices, horizon, best, credit = 4, 3, 2, 1, (2 / 3, 2 / 3)

    def start(self):
        self.cup, self.named = int(self.rng.integers(3)), 3

    def see(self, player):
        return (self.cup if self.time == 0 else 3, self.named)[player]

    def play(self, actions):
        if self.time == 1:
            self.named = int(actions[0])
            return 0, 0
        self.leave()
        return 0, actions[1] == self.cup

    def choose(self, player, seen):
        return seen % 3


class WalkAndTalk(Game):
    """An action is a side, action % 2, and a word, action // 2. Each sees the side that will pay the other 1.

    Taking side 1 in the first step earns player 0 a further 0.5, and player 1 a further 1. An absent player loses
    that, and half the time its own prize and the other's. Replay does not see the other's.
    """

    views, choices, horizon, best, credit = 4, 4, 2, 3.5, (1.5, 2)

    def start(self):
        self.sides = self.rng.integers(2, size=2).tolist()

    def see(self, player):
        return 2 + self.words[1 - player] if self.time else self.sides[1 - player]

    def play(self, actions):
        if self.time == 1:
            self.words = [int(action) // 2 for action in actions]
            return [0.5 * (actions[0] % 2), actions[1] % 2]
        self.leave()
        return [action % 2 == side for action, side in zip(actions, self.sides, strict=True)]

    def choose(self, player, seen):
        return 1 + 2 * seen if seen < 2 else seen - 2


class Masks(Gate):
    """The gate, where walking into it while it is shut is illegal, and an error. The mask is in the observation."""

    def observation_space(self, agent):
        return spaces.Dict(observation=self.seen, action_mask=spaces.MultiBinary(2))

    def mask(self, player):
        return np.int8([1, player == 0 or self.open])

    def see(self, player):
        return {"observation": self.time, "action_mask": self.mask(player)}

    def play(self, actions):
        if not all(self.mask(player)[action] for player, action in enumerate(actions)):
            raise AssertionError("an illegal action was played")
        return super().play(actions)

    def choose(self, player, seen):
        return int(player == seen["observation"] and seen["action_mask"][1])


class MasksInInfos(Masks):
    """The same, with the mask in the infos."""

    observation_space, see = Game.observation_space, Game.see

    def info(self, player):
        return {"action_mask": self.mask(player)}

    choose = Gate.choose


class LeavingEarly(StepCost):
    """Each pays 1 a step until it has itself arrived, and then leaves. Player 0 starts one step ahead.

    Standing still it would pay for all 12 steps, so player 0 saves 10 and player 1 saves 9.
    """

    best, credit = -5, (10, 9)

    def start(self):
        self.places = [1, 0]

    def arrive(self):
        self.gone.update(player for player in self.here if self.places[player] == 3)


class Sacrifice(Game):
    """Player 0 may leave at a cost of 1, which opens a door. Player 1 sees that, and earns 3 by entering in step 3.

    Without player 0 the team has 0, not 2. Without player 1 it has -1.
    """

    views, horizon, best, credit = 8, 3, 2, (2, 3)

    def see(self, player):
        return 2 * self.time + (0 in self.gone and self.opened)

    def play(self, actions):
        if self.time == 1:
            self.opened = actions[0] == 1
            self.gone.update([0] * int(self.opened))
            return -1 * self.opened, 0
        if self.time == 3:
            self.leave()
        return 0, 3 * (self.time == 3 and self.opened and actions[1] == 1)

    def choose(self, player, seen):
        return int(seen == (0, 5)[player])


class ArrivingLate(Game):
    """Player 0 may pay 1 in the first step to call player 1, who then arrives and earns 1 in each step that it works.

    Three steps of work make 2 in all. Without player 0 no one comes; without player 1's work the call is wasted.
    """

    views, horizon, best, credit = 5, 4, 2, (2, 3)

    def start(self):
        self.here = [0]

    def play(self, actions):
        calls = self.time == 1 and actions[0] == 1
        if calls:
            self.join(1)
        if self.time == self.horizon:
            self.leave()
        return -1 * calls, actions[1] == 1

    def choose(self, player, seen):
        return int(player == 1 or seen == 0)


class RandomStart(Game):
    """Both get a windfall of up to 10 whatever they do, and each earns 1 by naming the random card that it sees.

    The windfall is the same in a twin. The default names a third of the cards, so each adds 2/3.
    """

    views, choices, best, credit = 3, 3, 12, (2 / 3, 2 / 3)

    def start(self):
        self.cards, self.windfall = self.rng.integers(3, size=2).tolist(), int(self.rng.integers(11))

    def see(self, player):
        return self.cards[player]

    def play(self, named):
        self.leave()
        return self.windfall + np.equal(named, self.cards)

    def choose(self, player, seen):
        return seen


class BothNeeded(Game):
    """Lifting costs 0.1. If players 0 and 1 both lift, player 2 earns 1 whatever it does.

    Without either lifter the team has -0.1, not 0.8. Player 2 is a bystander, although it is the one who is paid.
    """

    size, best, credit = 3, 0.8, (0.9, 0.9, 0)

    def play(self, lifts):
        self.leave()
        return -0.1 * lifts[0], -0.1 * lifts[1], lifts[0] and lifts[1]

    def choose(self, player, seen):
        return int(player < 2)


class EitherWillDo(Game):
    """Raising the alarm costs 0.2, and player 0 earns 1 if anyone does. The one who does adds 0.8."""

    size, best, credit = 3, 0.8, (0, 0, 0.8)

    def play(self, alarms):
        self.leave()
        return -0.2 * np.array(alarms) + [any(alarms), 0, 0]

    def choose(self, player, seen):
        return int(player == 2)


class Spoiling(Game):
    """Each earns 1 by action 1, or 2 by action 2, which costs the other 3 two steps later. So each should add 1."""

    views, choices, horizon, best, credit = 4, 3, 3, 2, (1, 1)

    def play(self, actions):
        if self.time == 1:
            self.spoiled = [action == 2 for action in actions[::-1]]
            return actions
        if self.time == 3:
            self.leave()
        return [-3 * (spoiled and self.time == 3) for spoiled in self.spoiled]

    def choose(self, player, seen):
        return 1


GALLERY = (Congestion, Gate, StepCost, Crash, Signal, WalkAndTalk, Masks, MasksInInfos, LeavingEarly, Sacrifice)
GALLERY += (ArrivingLate, RandomStart, BothNeeded, EitherWillDo, Spoiling)

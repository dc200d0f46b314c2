"""One twin of someone else's environment: an instance that repeats the real world's calls."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pettingzoo import ParallelEnv

from rubi_envs.core.hooks import RemoveAgentsHook, implements
from rubi_envs.core.masks import find_mask, is_legal, made_legal
from rubi_envs.core.values import own_copy
from rubi_envs.runtime.global_generators import GlobalGenerators

ByAgent = dict[str, Any]


class Call(NamedTuple):
    """One reset or step of the real world, as twins repeat it.

    Attributes:
        arguments: A reset's seed and options, or a step's actions.
        alive: Who was in the real world before it.
        illegal: Whose real action their mask forbade.
        generators: The global generators before it, if the environment draws from them.
        jumped: Whether someone else had drawn from those since the call before.
    """

    arguments: Any
    alive: list[str]
    illegal: frozenset[str] = frozenset()
    generators: GlobalGenerators | None = None
    jumped: bool = False


class Twin:
    """An instance from which some agents are absent.

    Args:
        env: The instance, not yet reset.
        absent: The agents' names.
        defaults: Each agent's default action.
    """

    def __init__(self, env: ParallelEnv, absent: list[str], defaults: Mapping[str, Any]) -> None:
        self.env, self.absent, self._defaults = env, absent, defaults
        self.agents: list[str] = []
        """Who is in it: no one, once it has ended."""
        self.stepped = False
        """Whether it was still running when it was last asked to step."""
        self.result: tuple[Any, ...] = ()
        """What its latest reset or step returned."""
        self.generators: GlobalGenerators | None = None
        """The global generators as it left them, if the environment draws from them."""
        self.differing: set[str] = set()
        """Who sees something else than in the real world."""
        self.reactions: dict[int, ByAgent] = {}
        """By the number of the call, the actions that the policy chose."""

    def reset(self, call: Call) -> None:
        """Repeat the real reset, `call`."""
        seed, options = call.arguments
        self._take_generators(call)
        self.result = self.env.reset(seed=seed, options=own_copy(options))
        if self.absent and implements(self.env, RemoveAgentsHook):
            self.env.remove_agents(list(self.absent))
        self.agents = self.env.agents
        self._keep_generators(call)

    def step(self, call: Call, reactions: ByAgent | None, masked: bool) -> Mapping[str, Any]:
        """Repeat the real step `call`, and return the rewards. A twin that has ended pays nothing.

        Args:
            call: With no one alive, it lets the twin play on alone.
            reactions: Actions that replace the real ones.
            masked: Whether the environment has action masks.
        """
        here, real = self.agents, call.arguments
        self.stepped = bool(here)
        if not here:
            return {}
        if here == call.alive and len(real) == len(here):
            actions = dict(real)
        else:
            # If the real world let one of its agents give no action, so does the twin.
            there = set(call.alive)
            actions = {
                it: real[it] if it in there else self._defaults[it] for it in here if it in real or it not in there
            }
        if reactions:
            actions.update(reactions)
        present = set(here) if len(self.absent) > 1 else here
        for agent in self.absent:
            if agent in present:
                actions[agent] = self._defaults[agent]
        if masked:
            # An action that was illegal in the real world too is repeated, so that the twin does not differ by that.
            repeated = call.illegal.difference(self.absent, reactions or ())
            actions = {agent: it if agent in repeated else self._legal(agent, it) for agent, it in actions.items()}
        self._take_generators(call)
        self.result = self.env.step(own_copy(actions))
        self._keep_generators(call)
        _, rewards, terminated, truncated, _ = self.result
        self.agents = here = self.env.agents
        # Not every environment empties its list of agents at the end.
        for agent in here:
            if not (terminated.get(agent) or truncated.get(agent)):
                return rewards
        self.agents = []
        return rewards

    def forbids(self, agent: str, action: Any) -> bool:
        """Whether the mask of `agent` here rules `action` out."""
        return not is_legal(self.env.action_space(agent), self._mask(agent), action)

    def _legal(self, agent: str, action: Any) -> Any:
        if not self.forbids(agent, action):
            return action
        return made_legal(self.env.action_space(agent), self._mask(agent), self._defaults[agent])

    def _mask(self, agent: str) -> Any:
        return find_mask(self.env.action_space(agent), self.result[0].get(agent), self.result[-1].get(agent))

    def _take_generators(self, call: Call) -> None:
        if call.generators:
            (call.generators if call.jumped else self.generators or call.generators).restore()

    def _keep_generators(self, call: Call) -> None:
        if call.generators:
            self.generators = GlobalGenerators.now()

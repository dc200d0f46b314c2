"""What decides an episode of a probe, and the choosing of its actions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from rubi_envs.core.agents import require_agents
from rubi_envs.core.batch import Batch
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import RandomActions, is_legal, made_legal
from rubi_envs.core.policy import Policy, has_memory, takes_infos
from rubi_envs.core.values import own_copy
from rubi_envs.jit.decorators import Array
from rubi_envs.twins.generators import generators_in, get_state, set_state

Actions = Policy | Sequence[Any] | Array | None


class Script(NamedTuple):
    """The actions of an earlier episode, and who was there to take them, as steps × agents."""

    actions: Array
    acted: Array


class Recording(NamedTuple):
    """The states of a policy's generators before an episode, and the joint actions that it chose."""

    states: list[Any]
    joint_actions: list[Any]


class Cue(NamedTuple):
    """One episode, as any process can play it.

    Attributes:
        seed: Of the environment, and of random actions.
        actions: As `RUBI.probe` takes them, or a script to play again.
        iteration: Which of a sequence of joint actions to play.
        idle: The numbers of the agents that play the default, whatever is chosen.
        recording: What a policy did in this episode, so that it does the same each time.
        own_draws: Whether each twin draws other random numbers than the real world, once the episode has begun.
    """

    seed: int
    actions: Actions | Script
    iteration: int = 0
    idle: Collection[int] = ()
    recording: Recording | None = None
    own_draws: bool = False


class Chooser:
    """Chooses the joint actions of one episode.

    Args:
        cue: The episode.
        world: The lone world that plays it.
        defaults: Gives each agent's default action, if those are known.
    """

    def __init__(self, cue: Cue, world: Batch, defaults: Callable[[], list[Any]] | None) -> None:
        self._cue, self._world, self._defaults = cue, world, defaults
        if cue.actions is None:
            self._at_random = RandomActions(world.action_spaces, cue.seed)
        self._takes_infos = callable(cue.actions) and takes_infos(cue.actions)
        if cue.recording and (states := cue.recording.states):
            generators = generators_in(cue.actions, in_functions=True)
            # A policy that has made more generators since then can no longer be put back.
            for generator, state in zip(generators, states, strict=True) if len(generators) == len(states) else ():
                set_state(generator, state)

    def __call__(self, observations: Array, infos: Infos, step: int) -> Any:
        """The joint action in this `step`, or None to stop."""
        joint = self._chosen(observations, infos, step)
        if joint is None or not (self._cue.idle and self._defaults):
            return joint
        chosen = enumerate(zip(joint, self._defaults(), strict=True))
        return self._legal([default if k in self._cue.idle else it for k, (it, default) in chosen], infos)

    def _chosen(self, observations: Array, infos: Infos, step: int) -> Any:
        actions, recording = self._cue.actions, self._cue.recording
        if actions is None:
            return self._at_random(_masks(infos))
        if isinstance(actions, Script):
            if step == len(actions.actions):
                return None
            assert self._defaults
            # An agent that had left by then plays the default.
            played = zip(actions.actions[step], actions.acted[step], self._defaults(), strict=True)
            return self._legal([action if acted else default for action, acted, default in played], infos)
        if not callable(actions):
            joint = actions[self._cue.iteration]
            return self._legal(_in_order(joint, self._world) if isinstance(joint, Mapping) else joint, infos)
        # The policy is asked even if its answer is on record, since twins and the environment share its draws.
        joint = self._by_policy(actions, observations, infos, step)
        return own_copy(recording.joint_actions[step]) if recording else joint

    def _by_policy(self, policy: Any, observations: Array, infos: Infos, step: int) -> list[Any]:
        world = self._world
        if step == 0 and has_memory(policy):
            policy.reset()
        present = zip(world.possible_agents, observations, world.acting[0], strict=True)
        seen = {agent: observation for agent, observation, acts in present if acts}
        chosen = policy(seen, infos=world.infos_by_agent(infos, 0)) if self._takes_infos else policy(seen)
        return _in_order(chosen, world)

    def _legal(self, joint: Any, infos: Infos) -> Any:
        """`joint`, with the default in the place of each action that a mask rules out."""
        if (masks := _masks(infos)) is None:
            return joint
        defaults = self._defaults() if self._defaults else joint
        return [
            action if action is None or is_legal(space, mask, action) else made_legal(space, mask, default)
            for space, mask, action, default in zip(
                self._world.action_spaces.values(), masks, joint, defaults, strict=True
            )
        ]


def blank_recording(policy: Any) -> Recording:
    """A recording of `policy` that starts now."""
    return Recording([get_state(it) for it in generators_in(policy, in_functions=True)], [])


def _masks(infos: Infos) -> Array | None:
    return infos[ACTION_MASK][0] if ACTION_MASK in infos else None


def _in_order(actions: Mapping[str, Any], world: Batch) -> list[Any]:
    acting = {agent: None for agent, acts in zip(world.possible_agents, world.acting[0], strict=True) if acts}
    require_agents({agent: None for agent in actions if agent in acting or agent not in world.action_spaces}, acting)
    return [own_copy(actions.get(agent)) for agent in world.possible_agents]

"""What PPO and the other learners with networks have learned: one network for each kind of agent."""

import copy
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from rubi_agents.kinds import Kind
from rubi_agents.saving import load_policy, save_policy, space_from_json, space_to_json
from rubi_agents.sb3.actor import Actor, Arrays, in_parts
from rubi_agents.sb3.networks import FEATURES, network_class, network_name
from rubi_agents.sb3.recurrent import MEMORY, RecurrentNetwork
from rubi_agents.spaces import masks_by_agent
from rubi_envs.core.agents import names_from_json, names_to_json
from rubi_envs.core.errors import InputError, real_number, some
from rubi_envs.jit.decorators import Array


class SharedPolicy:
    """Draws discrete actions, from a generator of its own, and plays the mean of continuous ones.

    With one network that is not told who is who, it plays a team of any size.

    Args:
        actors: One for each kind of agent.
        agents: The names of the agents that it was trained with.
        game: The task's arguments, such as `max_cycles`, for a later user of the policy.
        seed: Starts its generator.
        epsilon: If given, the networks give action values. It then takes the best action or, with this chance, any.
    """

    def __init__(
        self,
        actors: Sequence[Actor],
        agents: Sequence[Any],
        game: Mapping[str, Any],
        seed: int = 0,
        epsilon: float | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.actors, self.game, self.rng = list(actors), dict(game), np.random.default_rng(seed)
        self.agents = list(agents) if len(actors) > 1 or actors[0].identify else None
        """None if it plays any team."""

    def __call__(self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None) -> dict[str, Any]:
        actions: dict[Any, Any] = {}
        for actor, places in zip(self.actors, self._members(observations), strict=True):
            if not places:
                continue
            if isinstance(actor.kind.observation_space, spaces.Box):
                seen = np.array([observations[agent] for agent in places])
            else:
                seen = np.fromiter((observations[agent] for agent in places), object)
            masks = masks_by_agent(dict.fromkeys(places, actor.kind.action_space), observations, infos)
            inputs = actor.inputs(seen[None], None if masks is None else masks[None], np.array([*places.values()]))
            chosen = actor.actions(self._choose(actor, inputs, list(places)))[0]
            actions.update(zip(places, chosen.tolist() if chosen.ndim == 1 else chosen, strict=True))
        return {agent: actions[agent] for agent in observations}

    def act_batch(self, observations: Array, masks: Array | None = None) -> Array:
        """Worlds × agents actions, for a batch's `observations` and its `masks`, if it has any."""
        by_kind = zip(self.actors, self.inputs(observations, masks), strict=True)
        return self.joint([self._choose(actor, it) for actor, it in by_kind])

    def inputs(self, observations: Array, masks: Array | None) -> list[Arrays]:
        """Each actor's inputs, for a batch's `observations` and its `masks`, if it has any."""
        if self.agents and observations.shape[1] != len(self.agents):
            raise InputError(f"the policy is for {len(self.agents):,} agents, and there are {observations.shape[1]:,}")
        return [
            actor.inputs(self.columns(actor, observations), None if masks is None else self.columns(actor, masks))
            for actor in self.actors
        ]

    def columns(self, actor: Actor, values: Array) -> Array:
        """Of `values`, as worlds × agents, those of the agents of `actor`."""
        return values if len(self.actors) == 1 else values[:, actor.kind.numbers]

    def joint(self, choices: Sequence[Array]) -> Array:
        """Each actor's `choices` as one array of worlds × agents actions."""
        actions = [actor.actions(it) for actor, it in zip(self.actors, choices, strict=True)]
        if len(actions) == 1:
            return actions[0]
        joint = np.empty((len(actions[0]), sum(it.shape[1] for it in actions)), object)
        for actor, chosen in zip(self.actors, actions, strict=True):
            for world, place in np.ndindex(chosen.shape[:2]):
                joint[world, actor.kind.numbers[place]] = chosen[world, place]
        return joint.astype(np.int64) if all(it.ndim == 2 and it.dtype.kind == "i" for it in actions) else joint

    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy to `path`, as JSON with numbers only."""
        actors = [
            {
                "network": network_name(actor.network),
                "options": actor.options,
                "identify": actor.identify,
                "numbers": actor.kind.numbers.tolist() if self.agents else [],
                "spaces": [space_to_json(actor.kind.observation_space), space_to_json(actor.kind.action_space)],
                "weights": {name: values.tolist() for name, values in actor.network.state_dict().items()},
            }
            for actor in self.actors
        ]
        save_policy(
            path, "ppo", agents=names_to_json(self.agents or []), game=self.game, epsilon=self.epsilon, actors=actors
        )

    @staticmethod
    def load(path: str | PathLike[str], seed: int = 0) -> "SharedPolicy":
        """Read the policy that was saved to `path`. `seed` starts its generator."""
        return load_policy(path, seed, "ppo")

    @staticmethod
    def from_document(document: dict[str, Any], seed: int) -> "SharedPolicy":
        """The policy in a saved `document`, with a generator that `seed` starts."""
        if "actors" not in document:
            document = _from_format_1(document)
        actors = []
        for saved in document["actors"]:
            kind = Kind(np.array(saved["numbers"], np.int64), *map(space_from_json, saved["spaces"]))
            actor, make = Actor(kind, saved["identify"], saved["options"]), network_class(saved["network"], False)
            with torch.random.fork_rng([]):
                actor.make_network(make)
            weights = {name: np.asarray_chkfinite(values, np.float32) for name, values in saved["weights"].items()}
            actor.network.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})
            actors.append(actor)
        agents, epsilon = [names_from_json(name) for name in document["agents"]], document.get("epsilon")
        policy = RecurrentPolicy if isinstance(actors[0].network, RecurrentNetwork) else SharedPolicy
        return policy(
            actors, agents, document["game"], seed, None if epsilon is None else real_number("epsilon", epsilon, 0, 1)
        )

    def _choose(self, actor: Actor, inputs: Arrays, agents: list[Any] | None = None) -> Array:
        """The choices of `actor`, for a batch's `inputs` or for those of the named `agents` of one world."""
        noise = actor.noise(self.rng, inputs[FEATURES].shape[:2], self.epsilon)
        return actor.choose(inputs, noise * (not isinstance(actor.outputs_space, spaces.Box)))

    def _members(self, agents: Mapping[str, Any]) -> list[dict[Any, int]]:
        """For each actor, those of `agents` that are its own, with their places in its kind."""
        if self.agents is None:
            return [dict.fromkeys(agents, 0)]
        names = [[self.agents[number] for number in actor.kind.numbers] for actor in self.actors]
        members = [{agent: place for place, agent in enumerate(kind) if agent in agents} for kind in names]
        if sum(map(len, members)) < len(agents):
            raise InputError(f"the policy was not trained for {some([it for it in agents if it not in self.agents])}")
        return members


class RecurrentPolicy(SharedPolicy):
    """A SharedPolicy whose agents remember what they have seen. Call `reset()` when an episode starts."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._by_name: dict[Any, Array] = {}
        self._by_kind: dict[int, Array] = {}

    def __call__(self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None) -> dict[str, Any]:
        self._by_name = {agent: it for agent, it in self._by_name.items() if agent in observations}
        return super().__call__(observations, infos)

    def __deepcopy__(self, memo: dict[int, Any]) -> "RecurrentPolicy":
        """A copy has a memory and a generator of its own. It shares the networks, which playing does not change."""
        other = copy.copy(self)
        other.rng, other._by_name, other._by_kind = copy.deepcopy(self.rng, memo), {**self._by_name}, {**self._by_kind}
        return other

    def reset(self) -> None:
        """Forget everything."""
        self._by_name, self._by_kind = {}, {}

    def forget(self, slots: Array) -> None:
        """Make the agents that `slots` flags, as worlds × agents, start afresh: those whose episode is not running."""
        for number, memory in self._by_kind.items() if slots.any() else ():
            self._by_kind[number] = memory * ~self.columns(self.actors[number], slots)[..., None]

    def inputs(self, observations: Array, masks: Array | None) -> list[Arrays]:
        by_kind = super().inputs(observations, masks)
        for number, (actor, inputs) in enumerate(zip(self.actors, by_kind, strict=True)):
            slots = inputs[FEATURES].shape[:2]
            inputs[MEMORY] = self._by_kind[number] if number in self._by_kind else _blank(actor, *slots)
            if inputs[MEMORY].shape[:2] != slots:
                raise InputError("the policy remembers a batch of another size: call its reset() first")
        return by_kind

    def remember(self, actor: Actor, inputs: Arrays) -> None:
        """Let the agents of `actor` remember their `inputs` in a batch."""
        self._by_kind[self.actors.index(actor)] = _remembered(actor, inputs)

    def _choose(self, actor: Actor, inputs: Arrays, agents: list[Any] | None = None) -> Array:
        if agents is None:
            self.remember(actor, inputs)
        else:
            blank = _blank(actor)
            inputs[MEMORY] = np.array([[self._by_name.get(agent, blank) for agent in agents]])
            self._by_name.update(zip(agents, _remembered(actor, inputs)[0], strict=True))
        return super()._choose(actor, inputs)


def _blank(actor: Actor, *slots: int) -> Array:
    return np.zeros((*slots, actor.options["width"]), np.float32)


def _remembered(actor: Actor, inputs: Arrays) -> Array:
    return in_parts(actor.network.remember, inputs, actor.device).reshape(inputs[MEMORY].shape)


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """It held one network of the default size, and a space as its count or as its bounds."""
    both = [["Discrete", it, 0] if isinstance(it, int) else ["Box", *it, "float32"] for it in document["spaces"]]
    actor = {**document, "options": {}, "identify": False, "numbers": [], "spaces": both}
    return {"agents": [], "game": document["game"], "actors": [actor]}

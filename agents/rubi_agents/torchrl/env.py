"""A batch as a TorchRL environment."""

from typing import Any

import numpy as np
import torch
from gymnasium.vector.utils import batch_space, iterate
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Composite, Unbounded
from torchrl.envs import EnvBase

from rubi_agents.rewards import shaped
from rubi_agents.torchrl.groups import Group, GroupMap, make_groups
from rubi_agents.torchrl.specs import from_torch, spec_like, spec_of, tensor, to_torch
from rubi_envs import InputError
from rubi_envs.adapters.worlds import batch_of, is_task, show_if_human, stack, with_rows
from rubi_envs.core.errors import NotRunning, some
from rubi_envs.core.infos import ACTION_MASK, Infos
from rubi_envs.core.masks import RandomActions, mask_size
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.devices import torch_device

ENDS = ("done", "terminated", "truncated")


class TorchRLEnv(EnvBase):
    """All the worlds of a batch as one TorchRL environment, whose `batch_size` is [worlds].

    The root has `state`, `done`, `terminated` and `truncated`. Each group of agents has a key of its own, with the
    shape worlds × members, for `observation`, `action`, `reward`, the three ends, `mask` (who is in the world), `info`,
    and `action_mask` if the environment has masks. docs/interfaces.md has the shapes.

    Args:
        env: A task's ID, a batch (bare or wrapped), a PettingZoo environment, or a function that makes one.
        worlds: How many worlds, unless `env` is a batch. By default, 1.
        group_map: The agents' names by the name of their group, or a Partition, or one of TorchRL's
            `MarlGroupMapType`. By default there is a group for each kind: `agent_0` and `agent_1` are in "agent".
        seed: As for `set_seed`: at its next reset, world k gets the seed `seed + k`.
        device: Where the tensors go; by default, where the batch is. To step on a GPU, give a batch that is there.
        kwargs: With an ID, the task's arguments.

    Attributes:
        batch: The batch behind this environment.
        group_map: The agents' names by group, in the order in which they are stacked.
    """

    def __init__(
        self,
        env: Any,
        worlds: int | None = None,
        *,
        group_map: GroupMap = None,
        seed: int | None = None,
        device: torch.device | str | None = None,
        **kwargs: Any,
    ) -> None:
        batch = batch_of(env, worlds, **kwargs)
        executor = batch.executor
        device = getattr(executor, "memory", None) if device is None else torch_device(device)
        super().__init__(device=device, batch_size=torch.Size([batch.worlds]))
        self.batch, self._executor = batch, executor
        self._groups = make_groups(batch, group_map)
        self.group_map = {group.name: list(group.agents) for group in self._groups}
        self._is_task = is_task(batch)
        # Only a reset shows which infos there are, and whether there are masks.
        self._observations, self._infos = batch.reset_worlds(np.arange(batch.worlds), None, None)
        self._info_keys = [key for key in self._infos if key != ACTION_MASK]
        self._has_masks = ACTION_MASK in self._infos
        self._terminated, self._truncated = (executor.zeros((batch.worlds, 1), bool) for _ in range(2))
        self._everyone = ~executor.zeros(tuple(batch.acting.shape), bool)
        self._started = False
        self._make_specs()
        self._set_seed(seed)

    def rand_action(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        """Write random legal actions to `tensordict`, or to a new one, and return it."""
        drawn = super().rand_action(tensordict)
        if self._has_masks:
            draw = RandomActions(self.batch.action_spaces, int(torch.randint(2**31, ())))
            legal = [draw(masks) for masks in self._infos[ACTION_MASK]]
            for group in self._groups:
                if mask_size(group.action_space):
                    members = np.arange(len(self.batch.possible_agents))[group.columns]
                    actions = np.array([[row[member] for member in members] for row in legal])
                    drawn[group.name, "action"] = to_torch(group.action_space, actions, self._axes(group))
        return drawn

    def render(self, world: int = 0) -> Any:
        """Show one `world`, as the environment's `render_mode` says."""
        return self.batch.render(world)

    def close(self, *, raise_if_closed: bool = True) -> None:
        """Release what the worlds hold. `raise_if_closed` is TorchRL's, and changes nothing."""
        self.batch.close()
        super().close(raise_if_closed=raise_if_closed)

    def _set_seed(self, seed: int | None) -> None:
        seeds = self.batch.seeds_from(seed)
        self._next_seeds = {} if seeds is None else dict(enumerate(seeds))

    def _reset(self, tensordict: TensorDictBase | None = None, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self._set_seed(seed)
        chosen = tensordict.get("_reset", None) if tensordict is not None and self._started else None
        if chosen is None:
            worlds: Any = self._executor.numbers(np.arange(self.batch.worlds))
        else:
            worlds = np.flatnonzero(chosen.numpy(force=True)) if self._executor.on_cpu else chosen.nonzero()[:, 0]
        if not self._next_seeds:
            self._start(worlds, None, options)
        else:
            numbers = worlds.tolist()
            unseeded = [world for world in numbers if world not in self._next_seeds]
            seeded = {world: self._next_seeds.pop(world) for world in numbers if world in self._next_seeds}
            self._start(self._executor.numbers(list(seeded)), list(seeded.values()), options)
            self._start(self._executor.numbers(unseeded), None, options)
        return self._output(self._terminated, self._truncated)

    def _start(self, worlds: Array, seeds: list[int] | None, options: Any) -> None:
        if len(worlds):
            observations, infos = self.batch.reset_worlds(worlds, seeds, options)
            self._observations = self._executor.copy(self._observations)  # The last ones are the caller's.
            self._observations[worlds] = observations
            self._infos = with_rows(self._infos, worlds, infos, self._executor.copy)
            self._terminated[worlds] = self._truncated[worlds] = False
            self._started = True
            show_if_human(self.batch, worlds)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        batch, acted = self.batch, self._executor.copy(self.batch.acting)
        if not (self._started and acted.any()):
            raise NotRunning
        observations, rewards, terminated, truncated, infos = batch.advance(batch.checked(self._actions(tensordict)))
        if ACTION_MASK in infos and not self._has_masks:
            raise InputError("TorchRL needs the same keys at every step, and this environment's reset gave no masks")
        self._observations, self._infos = observations, infos
        left = acted & ~batch.acting
        truncated = left & truncated & ~terminated
        terminated = left & ~truncated
        # A world that had finished, and was not reset, keeps its flags.
        ending = left.any(axis=1, keepdims=True) & ~batch.acting.any(axis=1, keepdims=True)
        self._truncated |= ending & truncated.any(axis=1, keepdims=True)
        self._terminated |= ending & ~self._truncated
        show_if_human(batch)
        return self._output(terminated | (~left & self._terminated), truncated | (~left & self._truncated), rewards)

    def _actions(self, tensordict: TensorDictBase) -> Array:
        """The groups' actions as worlds × agents."""
        shape = tuple(self.batch.acting.shape)
        actions = self._executor.empty(shape, np.int64) if self._is_task else np.empty(shape, object)
        for group in self._groups:
            given, spec = tensordict.get((group.name, "action"), None), self.full_action_spec[group.name, "action"]
            if given is None or (given.shape != spec.shape and given.shape != (*spec.shape, 1)):
                found = "there is none" if given is None else f"not {tuple(given.shape)}"
                raise InputError(
                    f"the action of the group {group.name} must have the shape {tuple(spec.shape)}, {found}"
                )
            if self._is_task and given.is_floating_point():
                raise InputError(f"the actions of the group {group.name} must be integers, not {given.dtype}")
            values = given.reshape(-1, *spec.shape[2:])
            values = from_torch(group.action_space, values) if self._executor.on_cpu else self._executor.numbers(values)
            if not self._is_task:
                count = self.batch.worlds * len(group.agents)
                values = np.fromiter(iterate(batch_space(group.action_space, 1), values), object, count)
            actions[:, group.columns] = values.reshape(self._axes(group))
        return actions

    def _output(self, terminated: Array, truncated: Array, rewards: Array | None = None) -> TensorDict:
        """What a reset or step returns, given each agent's ends and, in a step, its reward."""
        shape, copy = self.batch.acting.shape, self._executor.copy
        by_agent = _ends(*((it & self._everyone)[..., None] for it in (terminated, truncated)))
        by_agent["mask"] = copy(self.batch.acting)
        if rewards is not None:
            by_agent["reward"] = rewards.reshape(*shape, -1)
        ends = _ends(copy(self._terminated), copy(self._truncated))
        output: dict[str, Any] = {key: tensor(it) for key, it in ends.items()}
        if self._has_state:
            output["state"] = tensor(self.batch.state())
        for group in self._groups:
            columns, axes = group.columns, self._axes(group)
            values: dict[str, Any] = {key: tensor(it[:, columns]) for key, it in by_agent.items()}
            seen = self._observations[:, columns]
            seen = stack(group.observation_space, seen.ravel()) if seen.dtype == object else seen
            values["observation"] = to_torch(group.observation_space, seen, axes)
            if self._info_keys:
                values["info"] = TensorDict({key: tensor(it) for key, it in self._infos_of(group).items()}, axes)
            if self._has_masks and mask_size(group.action_space):
                values[ACTION_MASK] = tensor(self._masks_of(group))
            output[group.name] = TensorDict(values, axes)
        return TensorDict(output, self.batch_size, device=self.device)

    def _axes(self, group: Group) -> tuple[int, int]:
        return self.batch.worlds, len(group.agents)

    def _infos_of(self, group: Group) -> Infos:
        """Each with at least one axis after worlds × members, as the rewards have."""
        if missing := [key for key in self._info_keys if key not in self._infos]:
            raise InputError(f"TorchRL needs the same infos at reset and at every step, and this lacks {some(missing)}")
        own = {key: self._infos[key][:, group.columns] for key in self._info_keys}
        return {key: it if it.ndim > 2 else it[..., None] for key, it in own.items()}

    def _masks_of(self, group: Group) -> Array:
        masks = self._infos[ACTION_MASK][:, group.columns, : mask_size(group.action_space)].astype(bool)
        return masks | ~masks.any(axis=2, keepdims=True)  # Nothing can be drawn from an empty mask.

    def _make_specs(self) -> None:
        batch, worlds = self.batch, self.batch.worlds
        observation, action, reward = (Composite(shape=self.batch_size) for _ in range(3))
        done = Composite({key: spec_like(self._terminated) for key in ENDS}, shape=self.batch_size)
        for group in self._groups:
            name, axes = group.name, self._axes(group)
            seen = {
                "observation": spec_of(group.observation_space, axes, with_zero=not self._is_task),
                "mask": spec_like(batch.acting[:, group.columns]),
                # In `done_spec`, an agent's leaving would split its world's trajectory in a collector.
                **{key: spec_like(np.zeros((*axes, 1), bool)) for key in ENDS},
            }
            if self._info_keys:
                seen["info"] = Composite({key: spec_like(it) for key, it in self._infos_of(group).items()}, shape=axes)
            if self._has_masks and mask_size(group.action_space):
                seen[ACTION_MASK] = spec_like(self._masks_of(group))
            observation[name] = Composite(seen, shape=axes)
            action[name] = Composite(action=spec_of(group.action_space, axes), shape=axes)
            reward[name] = Composite(reward=Unbounded((*axes, *(batch.reward_shape or (1,)))), shape=axes)
        try:
            state = batch.state()
        except (NotImplementedError, AttributeError):  # PettingZoo's environments need not have one.
            state = None
        self._has_state = state is not None and state.dtype != object
        if state is not None and self._has_state:
            observation["state"] = spec_of(batch.state_space, (worlds,)) if self._is_task else spec_like(state)
        self.observation_spec, self.action_spec, self.reward_spec, self.done_spec = observation, action, reward, done


def make_env(
    env: Any,
    worlds: int | None = None,
    reward: str = "local",
    *,
    group_map: GroupMap = None,
    seed: int | None = None,
    device: torch.device | str | None = None,
    **kwargs: Any,
) -> TorchRLEnv:
    """Make a `TorchRLEnv` that pays one of the rewards that `rubi train` knows by name.

    For a wrapper's own options, wrap a batch yourself and give that to `TorchRLEnv`.

    Args:
        env: As for `TorchRLEnv`, and so are `worlds`, `group_map`, `seed`, `device` and `kwargs`.
        reward: Such as "local", "team", "difference" or "counterfactual".
    """
    return TorchRLEnv(shaped(batch_of(env, worlds, **kwargs), reward), group_map=group_map, seed=seed, device=device)


def _ends(terminated: Array, truncated: Array) -> dict[str, Array]:
    return dict(zip(ENDS, (terminated | truncated, terminated, truncated), strict=True))

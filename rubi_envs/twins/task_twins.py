"""Twins of a task: one larger batch of it, in which world `w * count + t` is twin t of world w."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import MAX_EPISODE_STEPS, Options, Step
from rubi_envs.core.hooks import RemoveAgentsHook, implements
from rubi_envs.core.infos import ACTION_MASK, EFFECTIVE_ACTION, UNSHAPED, Infos
from rubi_envs.core.twins import Endless, Irreproducible, Twins, TwinSettings, reacts
from rubi_envs.jit.decorators import Array
from rubi_envs.twins.informers import Informers
from rubi_envs.twins.legal import allowed, made_legal
from rubi_envs.twins.reactions import Reactions

if TYPE_CHECKING:
    from rubi_envs.core.task import Task


class TaskTwins(Twins):
    """Each twin gets the seed of its real world's episode. Unless the task is deterministic, the last is a control."""

    def __init__(self, task: "Task", settings: TwinSettings) -> None:
        default_actions(task, settings.default_action)
        absent = settings.absent()
        self._task, self._paid = task, len(absent)
        self.count = self._paid + (not task.deterministic)
        self.removes = implements(task, RemoveAgentsHook)
        self._absent = np.tile(np.pad(absent, ((0, self.count - self._paid), (0, 0))), (task.worlds, 1))
        self._batch = self._new_batch(self._absent)
        self._reactions = Reactions(settings.policy, task.action_spaces) if reacts(settings.policy) else None
        if settings.policy is None and task.can_signal:
            self.informers = Informers(task.possible_agents, task.worlds, settings.twin_of, settings.scopes)
        self._attributes = dict(vars(task))
        # What the twins saw last, whose observation was not the real one, and the masks there and in the real worlds.
        self._observations: Any = None
        self._differing = np.zeros_like(self._absent)
        self._masks: Any = None
        self._real_masks: Any = None
        # Each twin's actions so far, as steps × twins × agents, for those that will play on.
        self._history = np.zeros((0, *self._absent.shape), np.min_scalar_type(task.action_count))
        self._lengths = np.zeros(len(self._absent), np.int64)
        self._options: list[Options] = [None] * task.worlds
        self._only_replays = self.removes and task.deterministic and not (self._reactions or self.informers)
        self._only_replays &= not task.idling_pays

    def before_reset(self, worlds: Array) -> None:
        self.before_step()

    def before_step(self) -> None:
        """Hand on the attributes that the user has set, as a curriculum does."""
        if self._task.fixed_arguments:
            if self._batch.changed_arguments is not self._task.changed_arguments:
                for name, value in self._task.changed_arguments.items():
                    setattr(self._batch, name, value)
                self._batch.changed_arguments = self._task.changed_arguments
            return
        for name, value in vars(self._task).items():
            if value is not self._attributes.get(name):
                rows = getattr(vars(self._batch).get(name), "shape", ())[:1]
                by_world = isinstance(value, np.ndarray) and rows == (self._batch.worlds,)
                setattr(self._batch, name, value.repeat(self.count, 0) if by_world else value)

    def begin(self, worlds: Array, observations: Array, infos: Infos, options: Options) -> None:
        twins = self._twins_of(worlds)
        seen, twin_infos = self._reset(self._batch, twins, twins, options)
        if self._only_replays and ACTION_MASK not in infos:
            return
        self._only_replays = False
        if self._observations is None:
            self._observations = np.zeros((len(self._absent), *seen.shape[1:]), seen.dtype)
        if ACTION_MASK in infos:
            if self._masks is None:
                self._masks, self._real_masks = np.zeros((2, *self._absent.shape, self._task.action_count), bool)
            self._masks[twins] = twin_infos[ACTION_MASK]
            self._real_masks[twins] = infos[ACTION_MASK].repeat(self.count, 0)
        self._observations[twins], self._lengths[twins] = seen, 0
        for world in worlds.tolist():
            self._options[world] = options
        self._check_control("observations", observations, seen)
        if self._reactions:
            self._differing[twins] = self._differences(observations, seen)
            self._reactions.begin(twins.tolist())
            self._reactions.mark()
        self._attributes = dict(vars(self._task))
        if self.informers:
            self.informers.end_episodes(worlds)

    def follow(self, actions: Array, step: Step) -> Array:
        self.steps += self._batch.worlds
        played = np.repeat(step.infos.get(EFFECTIVE_ACTION, actions), self.count, axis=0)
        if self._only_replays:
            return self._batch.advance(played).rewards.reshape(len(actions), self.count, -1)
        played, running = self._own_actions(played), self._batch.acting.copy()
        self._remember(played)
        twin = self._batch.advance(played)
        rewards = np.where(running, twin.rewards, 0.0)
        real_rewards = step.infos.get(UNSHAPED, step.rewards)
        self._check_control("observations", step.observations, twin.observations)
        self._check_control("rewards", real_rewards, rewards)
        self._check_control("ends", self._task.acting, self._batch.acting)
        self._observations = twin.observations
        if self._masks is not None:
            self._masks = twin.infos[ACTION_MASK].astype(bool)
            self._real_masks = step.infos[ACTION_MASK].astype(bool).repeat(self.count, 0)
        if self._task.idling_pays:
            terminated = (step.terminated & ~step.truncated)[:, 0].repeat(self.count)
            if len(outliving := np.flatnonzero(terminated & self._batch.acting[:, 0])):
                with self._reactions.playing_on() if self._reactions else nullcontext():
                    rewards[outliving] += self._play_on(outliving)
        rewards = rewards.reshape(len(actions), self.count, -1)[:, : self._paid]
        if self._reactions:
            differing = self._differences(step.observations, twin.observations)
            self._differing = differing | (self._differing & self._reactions.remembers)
            self._reactions.mark()
        elif self.informers and len(self.informers.unfelt):
            self._watch(self.informers, step, real_rewards, rewards)
        self._attributes = dict(vars(self._task))
        return rewards

    def shifted(self) -> Array:
        if self._task.deterministic:
            return np.zeros(self._paid, bool)
        return self._batch.rng_states[: self._paid] != self._batch.rng_states[self._paid]

    def _new_batch(self, absent: Array) -> "Task":
        batch: Any = self._task.fresh(len(absent))
        if self.removes:
            batch.remove_agents(absent)
        return batch

    def _twins_of(self, worlds: Array) -> Array:
        return (worlds[:, None] * self.count + np.arange(self.count)).ravel()

    def _seeds(self, twins: Array) -> list[int] | None:
        return None if self._task.deterministic else self._task.episode_seeds[twins // self.count].tolist()

    def _reset(self, batch: "Task", rows: Array, twins: Array, options: Options) -> tuple[Array, Infos]:
        """Start the worlds `rows` of `batch` as these `twins`."""
        if self._task.deterministic or self._task.draws_by_world:
            return batch.reset_worlds(rows, self._seeds(twins), options)
        # The task may start all the worlds of a call from one generator, so each twin gets a call like the real one.
        calls = [np.flatnonzero(twins % self.count == twin) for twin in np.unique(twins % self.count)]
        seen, infos = zip(*(batch.reset_worlds(rows[it], self._seeds(twins[it]), options) for it in calls), strict=True)
        order = np.argsort(np.concatenate(calls))
        return np.concatenate(seen)[order], {key: np.concatenate([it[key] for it in infos])[order] for key in infos[0]}

    def _differences(self, real: Array, in_twins: Array) -> Array:
        """Twins × agents: whose observation is not the real one."""
        by_twin = in_twins.reshape(len(real), self.count, *real.shape[1:]) != real[:, None]
        return by_twin.reshape(*in_twins.shape[:2], -1).any(axis=2)

    def _own_actions(self, played: Array) -> Array:
        """The real actions `played`, changed where an agent is absent, reacts, or may not take its own."""
        replaced = self._absent
        if self._reactions:
            reacting = self._differing & ~self._absent & self._batch.acting
            asked = np.flatnonzero((self._batch.acting if self._reactions.remembers else reacting).any(axis=1))
            if len(asked):
                masks = None if self._masks is None else self._masks[asked]
                chosen = self._ask(self._reactions, asked, self._observations[asked], masks, True)
                played[asked] = np.where(reacting[asked], chosen, played[asked])
                replaced = replaced | reacting
        played[self._absent] = self._task.default_action
        if self._masks is None:
            return played
        # An action that was illegal in the real world too is repeated, so that the twin does not differ by that.
        return np.where(replaced | allowed(self._real_masks, played), self._legal(self._masks, played), played)

    def _ask(
        self, reactions: Reactions, twins: Array, observations: Array, masks: Array | None, same_draws: bool
    ) -> Array:
        everyone = np.ones(observations.shape[:2], bool)
        chosen = np.asarray(
            reactions.choose(twins.tolist(), twins // self.count, observations, everyone, masks, same_draws)
        )
        if chosen.dtype.kind not in "iu":
            raise self._task.invalid_action(chosen.flat[0], 0)
        if len(wrong := np.argwhere((chosen < 0) | (chosen >= self._task.action_count))):
            raise self._task.invalid_action(chosen[tuple(wrong[0])].item(), wrong[0, 1])
        return chosen.astype(np.int64)

    def _legal(self, masks: Array | None, actions: Array) -> Array:
        return actions if masks is None else made_legal(masks, actions, self._task.default_action)

    def _remember(self, played: Array) -> None:
        if not self._task.idling_pays:
            return
        if self._lengths.max() == len(self._history):
            self._history = np.pad(self._history, ((0, len(self._history) + 1), (0, 0), (0, 0)))
        self._history[self._lengths, np.arange(len(played))] = played
        self._lengths += 1

    def _play_on(self, twins: Array) -> Array:
        """What `twins` earn from now to their ends. The others must wait, so these replay in a batch of their own."""
        batch, absent = self._new_batch(self._absent[twins]), self._absent[twins]
        starts = self._lengths[twins].max() - self._lengths[twins]
        batch.reset_worlds(np.arange(len(twins)), self._seeds(twins), None)
        for now in range(self._lengths[twins].max()):
            for world in np.unique(twins[starts == now] // self.count).tolist():
                rows = np.flatnonzero(twins // self.count == world)
                self._reset(batch, rows, twins[rows], self._options[world])
            step = batch.advance(self._history[np.maximum(now - starts, 0), twins].astype(np.int64))
        self.steps += int(self._lengths[twins].sum())
        if not np.array_equal(step.observations, self._observations[twins], equal_nan=True):
            raise self._irreproducible("observations")
        earned = np.zeros(absent.shape)
        for _ in range(MAX_EPISODE_STEPS):
            running = batch.acting.copy()
            if not running.any():
                return earned
            masks = step.infos[ACTION_MASK].astype(bool) if ACTION_MASK in step.infos else None
            actions = np.full(absent.shape, self._task.default_action, np.int64)
            if self._reactions:
                actions = np.where(absent, actions, self._ask(self._reactions, twins, step.observations, masks, False))
            step = batch.advance(self._legal(masks, actions))
            earned += np.where(running, step.rewards, 0.0)
            self.steps += int(running[:, 0].sum())
        raise Endless

    def _watch(self, informers: Informers, step: Step, real_rewards: Array, rewards: Array) -> None:
        informers.note_rewards(real_rewards, rewards, np.ones_like(step.terminated))
        if not len(informers.unfelt):
            return
        differing = self._differences(step.observations, self._observations) & self._batch.acting
        for world in np.unique(np.flatnonzero(differing.any(axis=1)) // self.count).tolist():
            for twin in informers.twins_to_compare(world):
                informers.note_observations(world, twin, np.flatnonzero(differing[world * self.count + twin]))

    def _check_control(self, part: str, real: Array, in_twins: Array) -> None:
        if self.count > self._paid and not np.array_equal(real, in_twins[self._paid :: self.count], equal_nan=True):
            raise self._irreproducible(part)

    def _irreproducible(self, part: str) -> Irreproducible:
        self._task.acting[:] = False
        return Irreproducible(
            f"the control twin, with the same seed and actions, did not reproduce the real {part}. Each world of a "
            "task must draw only from Task.random or from its own seed in begin(), and keep its state in what "
            "allocate() makes"
        )

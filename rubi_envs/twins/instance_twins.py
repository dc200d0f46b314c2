"""Twins of someone else's environment: new instances, given the same seed and the same actions."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from rubi_envs.adapters.instances import discard, unseen
from rubi_envs.core.agents import default_actions
from rubi_envs.core.batch import MAX_EPISODE_STEPS, Options, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.hooks import RemoveAgentsHook, implements
from rubi_envs.core.infos import EFFECTIVE_ACTION, UNSHAPED, Infos
from rubi_envs.core.twins import Endless, Irreproducible, Twins, TwinSettings, reacts
from rubi_envs.core.values import same
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import GlobalGenerators, another_thread_draws, undisturbed
from rubi_envs.twins.diagnosis import first_mismatch, why_irreproducible
from rubi_envs.twins.generators import generators_in, position, reseed
from rubi_envs.twins.informers import Informers
from rubi_envs.twins.reactions import Reactions
from rubi_envs.twins.twin import ByAgent, Call, Twin

if TYPE_CHECKING:
    from rubi_envs.adapters.lifted import Lifted


class InstanceTwins(Twins):
    """Each episode has new instances, since a used one may keep something through a reset. The control comes last."""

    def __init__(self, base: "Lifted", settings: TwinSettings) -> None:
        agents = base.possible_agents
        self._absent = [[agents[it] for it in np.flatnonzero(row).tolist()] for row in settings.absent()] + [[]]
        self.count = len(self._absent)
        self._base, self._twin_of = base, settings.twin_of
        self._defaults = default_actions(base, settings.default_action)
        self.removes = implements(base.envs[0], RemoveAgentsHook)
        # Behind a wrapper, an effective action is the inner environment's, and means something else on the outside.
        self._replays_effective = len(base.layers()) == 1
        self._reactions = Reactions(settings.policy, base.action_spaces) if reacts(settings.policy) else None
        if settings.policy is None and base.can_signal:
            self.informers = Informers(base.possible_agents, base.worlds, settings.twin_of, settings.scopes)
        self._twins: list[list[Twin]] = [[] for _ in range(base.worlds)]
        self._calls: list[list[Call]] = [[] for _ in range(base.worlds)]
        self._alive: list[list[str]] = [[] for _ in range(base.worlds)]
        self._episodes = [0] * base.worlds
        self._left_at: list[GlobalGenerators | None] = [None] * base.worlds
        self._draws_globally = False
        self._own_generators: list[list[Any]] = []
        self._spares: dict[int, Any] = {}

    def before_reset(self, worlds: Array) -> None:
        """Whatever a real instance has and its control lacks, the user has set."""
        for world in worlds.tolist():
            instances, env = self._base.instances[world], self._base.envs[world]
            if self._twins[world]:
                instances.follow(env, self._twins[world][-1].env)
            else:
                self._spares[world] = instances.like(env)

    def begin(self, worlds: Array, observations: Array, infos: Infos, options: Options) -> None:
        for world in worlds.tolist():
            discard(*(twin.env for twin in self._twins[world]))
            twins = self._twins[world] = [self._new_twin(world, absent) for absent in self._absent]
            if len({id(twin.env) for twin in twins} | {id(self._base.envs[world])}) <= self.count:
                self._twins[world] = []
                raise InputError("the factory must make a new environment each time, and it returned the same one")
            self._calls[world], self._left_at[world], self._own_generators = [], None, []
            self._episodes[world] += 1
            call = self._record(world, self._base.turns[world].arguments)
            with self._own_draws(call):
                for twin in twins:
                    twin.reset(call)
            self._after_call(world)
            if self._reactions:
                self._reactions.begin((world, number) for number in range(self.count))
        if self._reactions:
            self._reactions.mark()
        if self.informers:
            self.informers.end_episodes(worlds)

    def follow(self, actions: Array, step: Step) -> Array:
        base = self._base
        rewards = np.zeros((base.worlds, self.count - 1, *step.rewards.shape[1:]))
        running = [world for world, turn in enumerate(base.turns) if turn.arguments]
        reactions = self._react(running) if self._reactions else {}
        watched = self.informers if self.informers and len(self.informers.unfelt) else None
        for world in running:
            twins = self._twins[world]
            call = self._record(world, self._replayed_actions(world))
            with self._own_draws(call):
                for number, twin in enumerate(twins):
                    self.steps += bool(twin.agents)
                    if chosen := reactions.get((world, number)):
                        twin.reactions[len(self._calls[world]) - 1] = chosen
                    paid = twin.step(call, chosen, base.arrays.has_masks)
                    if paid and twin is not twins[-1]:
                        rewards[world, number] = base.arrays.by_number(paid, np.float64)
            self._after_call(world)
            if watched:
                for number in watched.twins_to_compare(world):
                    differing = self._differing(world, twins[number])
                    if differing:
                        watched.note_observations(world, number, np.array(base.arrays.numbered(differing)))
            if not self._alive[world] and not step.truncated[world].any():
                slots = [(world, number) for number in range(self.count - 1)]
                rewards[world] += self._play_on(world, twins[:-1], slots)
        if watched:
            watched.note_rewards(
                step.infos.get(UNSHAPED, step.rewards), rewards, base.acting | step.terminated | step.truncated
            )
        if self._reactions:
            self._reactions.mark()
        return rewards

    def after_leaving(self, step: Step) -> Iterator[tuple[int, int, Array]]:
        if not (self._reactions and step.terminated.any()):
            return
        leaving = step.terminated & ~step.truncated & self._base.acting.any(axis=1, keepdims=True)
        for world in np.flatnonzero(leaving.any(axis=1)).tolist():
            agents = [it for it in np.flatnonzero(leaving[world]).tolist() if self._was_alive(world, it)]
            if not agents:
                continue
            numbers = [*dict.fromkeys(self._twin_of[agents].tolist()), self.count - 1]
            # The twins must stay in step with the real world, so new instances catch up with them and go ahead.
            scouts = [self._caught_up(world, number) for number in numbers]
            ahead = dict(zip(numbers, self._play_on(world, scouts, numbers), strict=True))
            discard(*(scout.env for scout in scouts))
            for agent in agents:
                yield world, agent, ahead[self.count - 1] - ahead[self._twin_of[agent]]

    def shifted(self) -> Array:
        twins = self._twins[0]
        self._own_generators = self._own_generators or [generators_in(twin.env) for twin in twins]
        states = [[it.generators, *map(position, own)] for it, own in zip(twins, self._own_generators, strict=True)]
        return np.array([it.stepped and state != states[-1] for it, state in zip(twins[:-1], states, strict=False)])

    def reseed(self, seed: int) -> None:
        for twin in self._twins[0][:-1]:
            # RUBI may play an episode's twins a few at a time, so their numbers would not tell them apart.
            rng = np.random.default_rng([seed, *self._base.arrays.numbered(twin.absent)])
            for generator in generators_in(twin.env):
                reseed(generator, int(rng.integers(2**31)))
            with undisturbed(int(rng.integers(2**31))):
                twin.generators = GlobalGenerators.now()

    def close(self) -> None:
        discard(*(twin.env for twins in self._twins for twin in twins))
        self._twins = [[] for _ in self._twins]

    def _new_twin(self, world: int, absent: list[str]) -> Twin:
        env = self._spares.pop(world) if world in self._spares else self._base.instances[world]()
        return Twin(unseen(env), absent, self._defaults)

    def _was_alive(self, world: int, agent: int) -> bool:
        return self._base.possible_agents[agent] in self._calls[world][-1].alive

    def _replayed_actions(self, world: int) -> ByAgent:
        turn = self._base.turns[world]
        (played,), infos = turn.arguments, turn.result[-1]
        if not self._replays_effective:
            return played
        return {agent: infos.get(agent, {}).get(EFFECTIVE_ACTION, action) for agent, action in played.items()}

    def _record(self, world: int, arguments: Any) -> Call:
        """The real world's latest call, with these `arguments`."""
        turn, illegal = self._base.turns[world], frozenset[str]()
        if self._base.arrays.has_masks and self._calls[world]:
            illegal = frozenset(it for it, action in arguments.items() if self._twins[world][-1].forbids(it, action))
        draws = self._draws_globally or (turn.before != turn.after and not another_thread_draws())
        # If the user has drawn since the last step, the real world's stream has jumped, and the twins' must follow.
        jumped = draws and turn.before != self._left_at[world]
        self._calls[world].append(Call(arguments, self._alive[world], illegal, turn.before if draws else None, jumped))
        return self._calls[world][-1]

    @contextmanager
    def _own_draws(self, call: Call) -> Iterator[None]:
        """Give back what twins draw from the global generators, unless it could be another thread's doing."""
        before = GlobalGenerators.now() if call.generators or threading.active_count() == 1 else None
        try:
            yield
        finally:
            if before:
                before.restore(GlobalGenerators.now())

    def _after_call(self, world: int) -> None:
        base, twins, call = self._base, self._twins[world], self._calls[world][-1]
        turn = base.turns[world]
        # Only if the control drew too was it the environment that drew, and not some other thread.
        self._draws_globally |= bool(call.generators) and twins[-1].generators != call.generators
        self._left_at[world] = turn.after
        self._alive[world] = list(base.envs[world].agents) if base.acting[world].any() else []
        if part := first_mismatch(turn.result, twins[-1].result):
            base.acting[world] = False
            cause = why_irreproducible(base, world, self._episodes[world], call)
            raise Irreproducible(
                f"the control twin, with the same seed and actions, did not reproduce the real {part}. {cause}"
            )
        if self._reactions:
            for twin in twins[:-1]:
                earlier = twin.differing if self._reactions.remembers else set()
                twin.differing = earlier | self._differing(world, twin)

    def _differing(self, world: int, twin: Twin) -> set[str]:
        """Who is in `twin`, and sees something else there than in the real world or is not in that."""
        real, seen = self._base.turns[world].result[0], twin.result[0]
        return {it for it in twin.agents if it in seen and not (it in real and same(real[it], seen[it]))}

    def _react(self, worlds: list[int]) -> dict[Hashable, ByAgent]:
        """By world and twin, the actions of the teammates who do not simply repeat their real ones."""
        assert self._reactions
        asked, reacting = {}, {}
        for world in worlds:
            for number, twin in enumerate(self._twins[world]):
                # One who lives on only in the twin has no real action to repeat.
                stayed = set(twin.agents).difference(self._alive[world])
                reacting[world, number] = (twin.differing | stayed).intersection(twin.agents) - set(twin.absent)
                if reacting[world, number] or (self._reactions.remembers and twin.agents):
                    asked[world, number] = twin
        rows = self._ask([world for world, _ in asked], list(asked.values()), list(asked), True)
        return {slot: {it: row[it] for it in reacting[slot]} for slot, row in zip(asked, rows, strict=True)}

    def _ask(self, worlds: list[int], twins: list[Twin], slots: Sequence[Hashable], same_draws: bool) -> list[ByAgent]:
        if not (self._reactions and twins):
            return [{} for _ in twins]
        base, results = self._base, [twin.result for twin in twins]
        acting = np.array([base.arrays.by_number(dict.fromkeys(twin.agents, True), bool) for twin in twins])
        observations = base.arrays.stacked([result[0] for result in results])
        rows = self._reactions.choose(
            slots, np.array(worlds), observations, acting, base.arrays.masks(results), same_draws
        )
        return [{it: row[base.arrays.numbers[it]] for it in twin.agents} for twin, row in zip(twins, rows, strict=True)]

    def _play_on(self, world: int, twins: list[Twin], slots: Sequence[Hashable]) -> Array:
        """Twins × agents: what `twins` earn from now to their own ends."""
        earned = np.zeros((len(twins), len(self._defaults), *self._base.reward_shape))
        running = [row for row, twin in enumerate(twins) if twin.agents]
        if not running:
            return earned
        alone = Call({}, [], generators=self._calls[world][-1].generators)
        with self._own_draws(alone), self._reactions.playing_on() if self._reactions else nullcontext():
            for _ in range(MAX_EPISODE_STEPS):
                going = [twins[row] for row in running]
                chosen = self._ask([world] * len(going), going, [slots[row] for row in running], False)
                for row, twin, actions in zip(running, going, chosen, strict=True):
                    if paid := twin.step(alone, actions, self._base.arrays.has_masks):
                        earned[row] += self._base.arrays.by_number(paid, np.float64)
                self.steps += len(running)
                if not (running := [row for row in running if twins[row].agents]):
                    break
            else:
                raise Endless
        return earned

    def _caught_up(self, world: int, number: int) -> Twin:
        """A new instance that has repeated everything that the twin `number` of `world` has done."""
        twin, calls = self._twins[world][number], self._calls[world]
        scout = self._new_twin(world, twin.absent)
        with self._own_draws(calls[-1]):
            scout.reset(calls[0])
            for place, call in enumerate(calls[1:], 1):
                self.steps += bool(scout.agents)
                scout.step(call, twin.reactions.get(place), self._base.arrays.has_masks)
        if self._reactions:
            self._reactions.branch((world, number), number)
        return scout

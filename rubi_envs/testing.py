"""The contract that every task meets, as checks that anyone can run. docs/interfaces.md states it in words.

Call `check_task`, or give each of `CHECKS` a `Subject` in a test of its own. A failure is an AssertionError.
"""

import copy
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pettingzoo
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test

from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import ACTION_MASK, FINAL_OBS, FINAL_STATE
from rubi_envs.core.registry import make_batch, spec_for
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import GlobalGenerators

MOST_STEPS = 2000
SHORT_EPISODE = 3


class Subject:
    """A task under test. If it takes `max_cycles`, its episodes are kept short.

    Args:
        id: Its ID.
        wrap: A function from an environment to a wrapped one, such as `DifferenceRewards`.
        kwargs: Its arguments.
    """

    def __init__(self, id: str, wrap: Callable[[Any], Any] | None = None, **kwargs: Any) -> None:
        self.id, self._wrap = id, wrap or (lambda env: env)
        short = {"max_cycles": SHORT_EPISODE} if "max_cycles" in spec_for(id).parameters else {}
        self._kwargs = {**short, **kwargs}

    def parallel(self, **kwargs: Any) -> Any:
        """A ParallelEnv, with further `kwargs`."""
        return self._wrap(pettingzoo.make("parallel", self.id, **self._kwargs, **kwargs))

    def batch(self, worlds: int) -> Any:
        """A batch of `worlds`."""
        return self._wrap(make_batch(self.id, worlds, **self._kwargs))


def check_task(id: str, wrap: Callable[[Any], Any] | None = None, **kwargs: Any) -> None:
    """Hold a registered task to the whole contract. The arguments are those of `Subject`."""
    for check in CHECKS:
        check(Subject(id, wrap, **kwargs))


def names_spaces_and_infos(subject: Subject) -> None:
    env = subject.parallel()
    results = _episode(env, 0, lambda: _require(env.state() in env.state_space, "state() is outside state_space"))
    agents, first_infos = env.possible_agents, results[0][-1]
    _require(all(it.rpartition("_")[2].isdigit() for it in agents), "agents must be named <kind>_<index>")
    _require(list(env.observation_spaces) == list(env.action_spaces) == agents, "every agent needs its two spaces")
    _require(env.render_mode is None, "render_mode must be None by default")
    for observations, *_, infos in results:
        _require(list(observations) == agents, "all agents must stay until the episode ends")
        for agent in (agents[0], agents[-1]):
            _require(infos[agent].keys() == first_infos[agent].keys(), "the infos must always have the same keys")
            for key, value in infos[agent].items():
                _require(np.shape(value) == np.shape(first_infos[agent][key]), f"the info {key} changes its shape")
                _require(np.asarray(value).dtype.kind in "biuf", f"the info {key} is not numeric")
        stacked, space = np.stack(list(observations.values())), env.observation_space(agents[0])
        _require(stacked.dtype == np.float32 and stacked.ndim == 2, "observations must be flat float32")
        _require(stacked.shape[1:] == space.shape, "observations must have the shape of their space")
        _require(((space.low <= stacked) & (stacked <= space.high)).all(), "an observation is outside its space")


def an_episode_ends_once_for_all(subject: Subject) -> None:
    *middle, last = ([set(flags.values()) for flags in step[2:4]] for step in _episode(subject.parallel(), 0)[1:])
    _require(all(ends == [{False}, {False}] for ends in middle), "an agent ended before the episode did")
    _require(last in ([{True}, {False}], [{False}, {True}]), "the end must set either terminated or truncated, for all")


def a_seed_decides_the_episode(subject: Subject) -> None:
    used = subject.parallel()
    episodes = [_episode(used, seed) for seed in range(4)]
    again = _episode(subject.parallel(), 3)
    _require(_same(episodes[3], again), "the same seed and actions gave another episode in a used environment")
    others = (_episode(used, seed, actions_seed=0) for seed in range(1, 20))
    varies = getattr(used, "deterministic", False) or any(not _same(episodes[0], other) for other in others)
    _require(varies, "the seed changes nothing: use it, or set deterministic = True")


def returned_values_are_the_callers_own(subject: Subject) -> None:
    env, vandalised = subject.parallel(), subject.parallel()
    kept = []
    infos: dict[str, Any] = {}
    for step in range(6):
        call = ("step", _actions(env, step, infos)) if env.agents else ("reset", step)
        result, other = (getattr(it, call[0])(call[1]) for it in (env, vandalised))
        _require(_same([result], [other]), "writing to what was returned changed the environment")
        kept.append((result, _flat(result)))
        infos = result[-1]
        for array in (*other[0].values(), vandalised.state(), *next(iter(other[-1].values())).values()):
            if isinstance(array, np.ndarray):
                array.fill(7)
        for part in other:
            part.clear()
    unchanged = all(data_equivalence(_flat(result), then, exact=True) for result, then in kept)
    _require(unchanged, "something that was returned changed later")


def batch_worlds_equal_lone_environments(subject: Subject) -> None:
    batch, envs = subject.batch(2), [subject.parallel(), subject.parallel()]
    observations, infos = batch.reset(seed=5)
    shapes = {key: value.shape for key, value in infos.items()}
    lone = [env.reset(seed=5 + world) for world, env in enumerate(envs)]
    for step in range(2 * SHORT_EPISODE + 2):
        for world, result in enumerate(lone):
            _require(np.array_equal(observations[world], _flat(result)[0]), f"world {world} is not its lone self")
        actions = [_actions(env, 2 * step + world, lone[world][-1]) for world, env in enumerate(envs)]
        observations, *outcome, infos = batch.step([list(it.values()) for it in actions])
        _require({key: value.shape for key, value in infos.items()} == shapes, "the infos' keys or shapes changed")
        for world, env in enumerate(envs):
            lone[world] = env.step(actions[world])
            theirs = dict(
                zip([FINAL_OBS, 0, 1, 2, *lone[world][-1][env.possible_agents[0]]], _flat(lone[world]), strict=True)
            )
            theirs |= {FINAL_STATE: env.state()}
            for key, mine in (infos | dict(enumerate(outcome))).items():
                restarted = key == ACTION_MASK and not env.agents
                # A sum of rewards may be rounded otherwise in a batch.
                equal = np.allclose(mine[world], theirs[key], 1e-12, 1e-12)
                _require(restarted or equal, f"world {world} is not its lone self")
            if not env.agents:
                lone[world] = env.reset()
        observations = observations.copy()
        for array in (*outcome, *infos.values(), batch.state()):
            array.fill(1)


def a_finished_world_pays_nothing(subject: Subject) -> None:
    batch = subject.batch(2)
    _, infos = batch.reset(seed=0)

    def advance(seed: int) -> Any:
        actions = np.random.default_rng(seed).random((*batch.acting.shape, batch.action_count))
        return batch.advance(batch.checked((actions * infos.get(ACTION_MASK, 1)).argmax(axis=2)))

    for step in range(MOST_STEPS):
        if len(batch.finished()) < 2:
            infos = advance(step).infos
    _, first_infos = batch.reset_worlds(np.array([1]), None, None)
    for key, values in first_infos.items():
        infos[key][1] = values[0]
    _require(not advance(0).rewards[0].any() and not batch.acting[0].any(), "a finished world paid, or went on")


def a_copy_goes_on_identically_and_independently(subject: Subject) -> None:
    for duplicate in (copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))):
        env = subject.parallel()
        infos = env.reset(seed=0)[1]
        infos = env.step(_actions(env, 0, infos))[-1]
        other = duplicate(env)
        results: list[list[Any]] = [[], []]
        for played, instance in zip(results, (env, other), strict=True):
            for step in range(1, SHORT_EPISODE + 2):
                last = played[-1][-1] if played else infos
                played.append(instance.step(_actions(instance, step, last)) if instance.agents else instance.reset())
        _require(_same(*results), "a copy taken in mid-episode went on differently")


def bad_steps_are_refused_and_change_nothing(subject: Subject) -> None:
    env, untouched = subject.parallel(), subject.parallel()
    with _refused(RuntimeError, "reset"):
        env.step(dict.fromkeys(env.possible_agents, 0))
    env.reset(seed=0)
    infos = untouched.reset(seed=0)[1]
    good, last = _actions(env, 0, infos), env.agents[-1]
    short = {agent: action for agent, action in good.items() if agent != last}
    faults: list[tuple[Any, str]] = [(short, f"missing for {last}"), ([0], "dict")]
    faults += [(actions | {"ghost": 0}, "ghost") for actions in (good, short)]
    wrong = (-1, env.action_space(last).n, 2**70, 1.5, "1", None, np.nan, [0, 1])
    for actions, cause in faults + [(good | {last: action}, last) for action in wrong]:
        with _refused(InputError, cause):
            env.step(actions)
    for step in range(MOST_STEPS):
        if env.agents:
            good = _actions(env, step, infos)
            result = untouched.step(good)
            _require(_same([env.step(dict(reversed(good.items())))], [result]), "a refused step changed the state")
            infos = result[-1]
    with _refused(RuntimeError, "after the end"):
        env.step(good)


def bad_batch_actions_are_refused(subject: Subject) -> None:
    batch = subject.batch(2)
    good = np.zeros(batch.acting.shape, int)
    with _refused(RuntimeError, "reset"):
        batch.step(good)
    batch.reset(seed=0)
    before, wild = batch.state(), good.copy()
    wild[1, -1] = -1
    faults = (good[0], "shape"), (good + 0.5, "integers"), (wild, "in world 1"), (good + 10**6, "range")
    for actions, cause in faults:
        with _refused(InputError, cause):
            batch.step(actions)
    _require(np.array_equal(batch.state(), before), "a refused step changed the state")


def rendering_and_stepping_disturb_nothing(subject: Subject) -> None:
    before = GlobalGenerators.now()
    env = subject.parallel(render_mode="rgb_array")
    frames: list[Array] = []
    shown = _episode(env, 0, lambda: frames.append(env.render()) if len(frames) < 2 else None)
    _require(_same(shown, _episode(subject.parallel(), 0)), "rendering changed the episode")
    pictures = all(it.dtype == np.uint8 and it.ndim == 3 and it.shape[2] == 3 for it in frames)
    _require(
        pictures and any(it.std() > 0 for it in frames), "rgb_array must give a picture of height × width × 3 bytes"
    )
    env.reset()
    _require(GlobalGenerators.now()[:2] == before[:2], "the global generators of Python or numpy were used")


def pettingzoo_accepts_it(subject: Subject) -> None:
    parallel_api_test(subject.parallel(), num_cycles=5)


CHECKS: tuple[Callable[[Subject], None], ...] = (
    names_spaces_and_infos,
    an_episode_ends_once_for_all,
    a_seed_decides_the_episode,
    returned_values_are_the_callers_own,
    batch_worlds_equal_lone_environments,
    a_finished_world_pays_nothing,
    a_copy_goes_on_identically_and_independently,
    bad_steps_are_refused_and_change_nothing,
    bad_batch_actions_are_refused,
    rendering_and_stepping_disturb_nothing,
    pettingzoo_accepts_it,
)


def _require(holds: object, message: str) -> None:
    if not holds:
        raise AssertionError(message)


@contextmanager
def _refused(kind: type[Exception], cause: str) -> Iterator[None]:
    try:
        yield
    except kind as error:
        _require(cause in str(error), f"the error should mention {cause!r}, and says: {error}")
    else:
        raise AssertionError(f"a step was accepted that should raise {kind.__name__} ({cause})")


def _actions(env: Any, seed: int, infos: dict[str, Any]) -> dict[str, int]:
    agents = env.possible_agents
    odds = np.random.default_rng(seed).random((len(agents), env.action_space(agents[0]).n))
    if ACTION_MASK in infos[agents[0]]:
        odds *= [infos[agent][ACTION_MASK] for agent in agents]
    return dict(zip(agents, odds.argmax(axis=1).tolist(), strict=True))


def _episode(env: Any, seed: int, look: Callable[[], Any] = lambda: None, actions_seed: int | None = None) -> list[Any]:
    """The results of a reset and of all its steps. `look` is called after each."""
    results = [env.reset(seed=seed)]
    look()
    while env.agents:
        _require(len(results) <= MOST_STEPS, f"an episode has more than {MOST_STEPS:,} steps: pass arguments to cut it")
        first = MOST_STEPS * (seed if actions_seed is None else actions_seed)
        results.append(env.step(_actions(env, first + len(results), results[-1][-1])))
        look()
    return results


def _flat(result: tuple[Any, ...]) -> list[Array]:
    """The dicts of a reset or step as arrays, which compare quickly."""
    *parts, infos = result
    columns = [[info[key] for info in infos.values()] for key in next(iter(infos.values()))]
    return [np.array(it) for it in (*(list(part.values()) for part in parts), *columns)]


def _same(first: list[Any], second: list[Any]) -> bool:
    return data_equivalence(list(map(_flat, first)), list(map(_flat, second)), exact=True)

"""The contract's checks on a task as a ParallelEnv. Each takes a Subject."""

import copy
import pickle
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test

from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array
from rubi_envs.runtime.global_generators import GlobalGenerators
from rubi_envs.testing.subject import (
    MOST_STEPS,
    SHORT_EPISODE,
    Subject,
    as_arrays,
    random_actions,
    random_episode,
    refused,
    require,
    same_results,
)


def names_spaces_and_infos(subject: Subject) -> None:
    env = subject.parallel()
    results = random_episode(env, 0, lambda: require(env.state() in env.state_space, "state() is outside state_space"))
    agents, first_infos = env.possible_agents, results[0][-1]
    require(all(it.rpartition("_")[2].isdigit() for it in agents), "agents must be named <kind>_<index>")
    require(list(env.observation_spaces) == list(env.action_spaces) == agents, "every agent needs its two spaces")
    require(env.render_mode is None, "render_mode must be None by default")
    for observations, *_, infos in results:
        require(list(observations) == agents, "all agents must stay until the episode ends")
        for agent in (agents[0], agents[-1]):
            require(infos[agent].keys() == first_infos[agent].keys(), "the infos must always have the same keys")
            for key, value in infos[agent].items():
                require(np.shape(value) == np.shape(first_infos[agent][key]), f"the info {key} changes its shape")
                require(np.asarray(value).dtype.kind in "biuf", f"the info {key} is not numeric")
        stacked, space = np.stack(list(observations.values())), env.observation_space(agents[0])
        require(stacked.dtype == np.float32 and stacked.ndim == 2, "observations must be flat float32")
        require(stacked.shape[1:] == space.shape, "observations must have the shape of their space")
        require(((space.low <= stacked) & (stacked <= space.high)).all(), "an observation is outside its space")


def an_episode_ends_once_for_all(subject: Subject) -> None:
    *middle, last = ([set(flags.values()) for flags in step[2:4]] for step in random_episode(subject.parallel(), 0)[1:])
    require(all(ends == [{False}, {False}] for ends in middle), "an agent ended before the episode did")
    require(last in ([{True}, {False}], [{False}, {True}]), "the end must set either terminated or truncated, for all")


def a_seed_decides_the_episode(subject: Subject) -> None:
    used = subject.parallel()
    episodes = [random_episode(used, seed) for seed in range(4)]
    again = random_episode(subject.parallel(), 3)
    require(same_results(episodes[3], again), "the same seed and actions gave another episode in a used environment")
    others = (random_episode(used, seed, actions_seed=0) for seed in range(1, 20))
    varies = getattr(used, "deterministic", False) or any(not same_results(episodes[0], other) for other in others)
    require(varies, "the seed changes nothing: use it, or set deterministic = True")


def returned_values_are_the_callers_own(subject: Subject) -> None:
    env, vandalised = subject.parallel(), subject.parallel()
    kept = []
    infos: dict[str, Any] = {}
    for step in range(6):
        call = ("step", random_actions(env, step, infos)) if env.agents else ("reset", step)
        result, other = (getattr(it, call[0])(call[1]) for it in (env, vandalised))
        require(same_results([result], [other]), "writing to what was returned changed the environment")
        kept.append((result, as_arrays(result)))
        infos = result[-1]
        for array in (*other[0].values(), vandalised.state(), *next(iter(other[-1].values())).values()):
            if isinstance(array, np.ndarray):
                array.fill(7)
        for part in other:
            part.clear()
    unchanged = all(data_equivalence(as_arrays(result), then, exact=True) for result, then in kept)
    require(unchanged, "something that was returned changed later")


def a_copy_goes_on_identically_and_independently(subject: Subject) -> None:
    for duplicate in (copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))):
        env = subject.parallel()
        infos = env.reset(seed=0)[1]
        infos = env.step(random_actions(env, 0, infos))[-1]
        other = duplicate(env)
        results: list[list[Any]] = [[], []]
        for played, instance in zip(results, (env, other), strict=True):
            for step in range(1, SHORT_EPISODE + 2):
                last = played[-1][-1] if played else infos
                played.append(
                    instance.step(random_actions(instance, step, last)) if instance.agents else instance.reset()
                )
        require(same_results(*results), "a copy taken in mid-episode went on differently")


def bad_steps_are_refused_and_change_nothing(subject: Subject) -> None:
    env, untouched = subject.parallel(), subject.parallel()
    with refused(RuntimeError, "reset"):
        env.step(dict.fromkeys(env.possible_agents, 0))
    env.reset(seed=0)
    infos = untouched.reset(seed=0)[1]
    good, last = random_actions(env, 0, infos), env.agents[-1]
    short = {agent: action for agent, action in good.items() if agent != last}
    faults: list[tuple[Any, str]] = [(short, f"missing for {last}"), ([0], "dict")]
    faults += [(actions | {"ghost": 0}, "ghost") for actions in (good, short)]
    wrong = (-1, env.action_space(last).n, 2**70, 1.5, "1", None, np.nan, [0, 1])
    for actions, cause in faults + [(good | {last: action}, last) for action in wrong]:
        with refused(InputError, cause):
            env.step(actions)
    for step in range(MOST_STEPS):
        if env.agents:
            good = random_actions(env, step, infos)
            result = untouched.step(good)
            require(
                same_results([env.step(dict(reversed(good.items())))], [result]), "a refused step changed the state"
            )
            infos = result[-1]
    with refused(RuntimeError, "after the end"):
        env.step(good)


def rendering_and_stepping_disturb_nothing(subject: Subject) -> None:
    before = GlobalGenerators.now()
    env = subject.parallel(render_mode="rgb_array")
    frames: list[Array] = []
    shown = random_episode(env, 0, lambda: frames.append(env.render()) if len(frames) < 2 else None)
    require(same_results(shown, random_episode(subject.parallel(), 0)), "rendering changed the episode")
    pictures = all(it.dtype == np.uint8 and it.ndim == 3 and it.shape[2] == 3 for it in frames)
    require(
        pictures and any(it.std() > 0 for it in frames), "rgb_array must give a picture of height × width × 3 bytes"
    )
    env.reset()
    require(GlobalGenerators.now()[:2] == before[:2], "the global generators of Python or numpy were used")


def pettingzoo_accepts_it(subject: Subject) -> None:
    parallel_api_test(subject.parallel(), num_cycles=5)

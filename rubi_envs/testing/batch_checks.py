"""The contract's checks on a task as a batch. Each takes a Subject."""

from typing import Any

import numpy as np

from rubi_envs.core.errors import InputError
from rubi_envs.core.infos import ACTION_MASK, FINAL_OBS, FINAL_STATE
from rubi_envs.testing.subject import MOST_STEPS, SHORT_EPISODE, Subject, as_arrays, random_actions, refused, require


def batch_worlds_equal_lone_environments(subject: Subject) -> None:
    batch, envs = subject.batch(2), [subject.parallel(), subject.parallel()]
    observations, infos = batch.reset(seed=5)
    shapes = {key: value.shape for key, value in infos.items()}
    lone = [env.reset(seed=5 + world) for world, env in enumerate(envs)]
    for step in range(2 * SHORT_EPISODE + 2):
        for world, result in enumerate(lone):
            require(np.array_equal(observations[world], as_arrays(result)[0]), f"world {world} is not its lone self")
        actions = [random_actions(env, 2 * step + world, lone[world][-1]) for world, env in enumerate(envs)]
        observations, *outcome, infos = batch.step([list(it.values()) for it in actions])
        require({key: value.shape for key, value in infos.items()} == shapes, "the infos' keys or shapes changed")
        for world, env in enumerate(envs):
            lone[world] = env.step(actions[world])
            theirs = dict(
                zip([FINAL_OBS, 0, 1, 2, *lone[world][-1][env.possible_agents[0]]], as_arrays(lone[world]), strict=True)
            )
            theirs |= {FINAL_STATE: env.state()}
            for key, mine in (infos | dict(enumerate(outcome))).items():
                restarted = key == ACTION_MASK and not env.agents
                # A sum of rewards may be rounded otherwise in a batch.
                equal = np.allclose(mine[world], theirs[key], 1e-12, 1e-12)
                require(restarted or equal, f"world {world} is not its lone self")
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
    require(not advance(0).rewards[0].any() and not batch.acting[0].any(), "a finished world paid, or went on")


def bad_batch_actions_are_refused(subject: Subject) -> None:
    batch = subject.batch(2)
    good = np.zeros(batch.acting.shape, int)
    with refused(RuntimeError, "reset"):
        batch.step(good)
    batch.reset(seed=0)
    before, wild = batch.state(), good.copy()
    wild[1, -1] = -1
    faults = (good[0], "shape"), (good + 0.5, "integers"), (wild, "in world 1"), (good + 10**6, "range")
    for actions, cause in faults:
        with refused(InputError, cause):
            batch.step(actions)
    require(np.array_equal(batch.state(), before), "a refused step changed the state")

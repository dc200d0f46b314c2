import pickle

import numpy as np
import pettingzoo
import pytest

from rubi_envs import TASKS, Episode, InputError
from rubi_envs.grid.engine import LEFT, RIGHT
from rubi_envs.grid.planners.optimum import most_deliveries
from tests.plain_grid import MOVES, PlainGrid, beside
from tests.plain_ladder import distance, ladder, plain_world, player, scripted

IDS = ["Vaults4", "Vaults16", "Vaults64", "Relay6", "Relay24", "Relay96", "DeepVaults48"]
VARIANTS = [
    ("Vaults4", {}),
    ("Vaults4", {"agents": 14, "split": "test"}),
    ("Vaults16", {"depth": 3, "view": 1}),
    ("DeepVaults48", {"agents": 9}),
    ("Relay6", {}),
    ("Relay6", {"agents": 15, "view": 4, "split": "test"}),
]


@pytest.mark.parametrize("noise", [0, 0.4, 1])
@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_rules_and_observations_agree_with_the_plain_ones(name, options, noise):
    task = ladder(name, 2, **options)
    act, steps, (observations, infos) = player(name, task, noise), task.max_cycles, task.reset(seed=1)
    for _ in range(2):
        worlds = [plain_world(task, state) for state in task.state()]
        for step in range(1, steps + 1):
            actions = act(observations)
            observations, rewards, terminated, truncated, infos = task.step(actions)
            assert (terminated == (step == steps)).all() and not truncated.any()
            for number, plain in enumerate(worlds):
                paid, effective, causes = plain.step(actions[number].tolist())
                assert rewards[number].tolist() == [agent in paid for agent in plain.places]
                assert infos["effective_action"][number].tolist() == [effective.get(it, 0) for it in plain.places]
                assert infos["caused_change"][number].tolist() == [agent in causes for agent in plain.places]
                assert plain_world(task, infos["final_state"][number]).places == plain.places
                seen = [plain.observation(task, agent, 1 - step / steps) for agent in plain.places]
                np.testing.assert_allclose(infos["final_obs"][number], np.array(seen, float), atol=1e-6)


def test_the_state_tells_of_doors_claims_loads_and_deliveries():
    vaults, relay = ladder("Vaults4"), ladder("Relay6")
    for name, task in (("Vaults4", vaults), ("Relay6", relay)):
        act, observations = player(name, task, 0.2), task.reset(seed=0)[0]
        plain = plain_world(task, task.state()[0])
        for step in range(1, task.max_cycles):
            actions = act(observations)
            observations, state = task.step(actions).observations, task.state()[0]
            plain.step(actions[0].tolist())
            assert state[-1] == pytest.approx(1 - step / task.max_cycles)
            if task is vaults:
                flags = [[plain.held(door), plain.marks[goal] != "G"] for door, _, goal in plain.vaults]
                assert state[8:-1].reshape(2, 8)[:, 6:].tolist() == flags
            else:
                assert set(np.flatnonzero(state[2:18:3])) == plain.loaded
                assert state[19:-1:22].sum() * task.max_cycles == pytest.approx(plain.delivered)
        assert plain.delivered or np.any(flags)


def shapes_of(task, seed):
    """Each vault or corridor of a reset, as places within its tile."""
    task.reset(seed=seed)
    worlds = [plain_world(task, state) for state in task.state()]
    if hasattr(task, "depth"):
        return [np.array(vault) % world.side for world in worlds for vault in world.vaults]
    return [np.array(cells) % 6 for world in worlds for cells in world.corridors]


@pytest.mark.parametrize(("name", "agents"), [("Vaults4", 2), ("DeepVaults48", 3), ("Relay6", 3)])
def test_the_splits_share_no_vault_or_corridor(name, agents):
    train, test = (
        {it.tobytes() for it in shapes_of(ladder(name, 1500, agents=agents, split=split), 0)}
        for split in ("train", "test")
    )
    assert len(train) > 200 and len(test) > 60 and train.isdisjoint(test)
    assert train.isdisjoint(it.tobytes() for it in shapes_of(ladder(name, agents=200 * agents, split="test"), 7))


def test_corridors_are_one_cell_wide_and_apart():
    task = ladder("Relay24", 50)
    task.reset(seed=0)
    lengths = set()
    for plain in (plain_world(task, state) for state in task.state()):
        for cells in plain.corridors:
            lengths.add(len(cells))
            for number, cell in enumerate(cells):
                next_to = {beside(cell, way) for way in MOVES} & plain.marks.keys()
                assert next_to == set(cells[max(number - 1, 0) : number + 2]) - {cell}
        crews = [[f"agent_{k}" for k, place in plain.places.items() if place in cells] for cells in plain.corridors]
        assert crews == task.groups
    assert lengths == {6, 7, 8, 9, 10}


@pytest.mark.parametrize("name", ["Relay6", "Relay24", "Relay96"])
def test_numbers_do_not_reveal_the_corridors(name):
    crews = np.array([[int(agent[6:]) for agent in group] for group in ladder(name).groups])
    assert np.mean(np.diff(crews[:, :2]) == np.diff(crews[:, 1:])) < 0.2
    assert ladder(name, 3, split="test", view=3).groups == ladder(name).groups


@pytest.mark.parametrize("name", ["Vaults16", "DeepVaults48"])
def test_every_vault_takes_its_whole_crew(name):
    task = ladder(name, 20)
    task.reset(seed=0)
    assert all(2 <= distance(*vault[:2]) <= 4 for state in task.state() for vault in plain_world(task, state).vaults)
    crew = task.depth + 1
    for missing in range(crew):
        short = ladder(name, 300, agents=crew, max_cycles=150)
        short.remove_agents(np.tile(np.arange(crew) == missing, (300, 1)))
        act, observations = player(name, short, 0.5), short.reset(seed=0)[0]
        for _ in range(150):
            observations, rewards, *_ = short.step(act(observations))
            assert not rewards.any()


def scores(name, task, act):
    observations, returns = task.reset(seed=0)[0], 0
    while task.acting.any():
        observations, rewards, *_ = task.advance(task.checked(act(observations)))
        returns += rewards.sum(axis=1)
    score = TASKS[f"rubi/{name}-v0"].score
    return np.array([score(task, Episode(world, task.max_cycles, it, True)) for world, it in enumerate(returns)])


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize(
    ("name", "options"),
    [*((it, {}) for it in IDS), ("Vaults4", {"agents": 1020, "depth": 4}), ("Relay6", {"agents": 1023, "view": 1})],
)
def test_the_scripted_policy_finishes_every_map(name, options, split):
    task = ladder(name, 2 if options else 60, split=split, **options)
    played = scores(name, task, scripted(name, task).act_batch)
    assert played.max() <= 1 and (played.min() == 1 if "Vaults" in name else played.min() > 0.85 < played.mean() - 0.14)
    assert not scores(name, task, lambda seen: np.zeros(seen.shape[:2], int)).any()


@pytest.mark.parametrize("name", ["Vaults4", "Relay6", "DeepVaults48"])
def test_the_scripted_policy_plays_through_pettingzoo(name):
    env, task = pettingzoo.make("parallel", f"rubi/{name}-v0"), ladder(name)
    policy, observations, total = scripted(name, env), env.reset(seed=0)[0], 0
    while env.agents:
        observations, rewards, *_ = env.step(policy(dict(reversed(observations.items()))))
        total += sum(rewards.values())
    best = env.optimum() if name == "Relay6" else env.vaults
    assert total == round(best * scores(name, task, scripted(name, task).act_batch)[0]) > 0


def test_a_scripted_policy_plays_another_size_unless_it_reads_the_state():
    assert scores("Vaults64", ladder("Vaults64"), scripted("Vaults4", ladder("Vaults4")).act_batch) == 1
    deep = ladder("DeepVaults48")
    deep.reset(seed=5)
    with pytest.raises(InputError, match="cannot play in another"):
        scores("DeepVaults48", ladder("DeepVaults48"), scripted("DeepVaults48", deep).act_batch)


def searched(cells, starts, steps):
    """The most deliveries in each number of steps, over all joint actions of the plain rules."""
    plain = PlainGrid("")
    plain.transport, plain.loads, plain.in_depot = True, np.inf, np.inf
    plain.marks = dict.fromkeys(cells, ".") | {cells[0]: "S", cells[-1]: "G"}
    outcomes, best, most = {}, {(tuple(starts), frozenset()): 0}, []
    for _ in range(steps):
        for places, loaded in best.keys() - outcomes.keys():
            outcomes[places, loaded] = set()
            useful = [[0, 5, *(way for way in MOVES if beside(it, way) in cells)] for it in places]
            for joint in np.ndindex(*map(len, useful)):
                plain.places, plain.loaded = dict(enumerate(places)), set(loaded)
                paid = plain.step([options[it] for options, it in zip(useful, joint, strict=True)])[0]
                outcomes[places, loaded].add(((tuple(plain.places.values()), frozenset(plain.loaded)), len(paid)))
        earlier, best = best, {}
        for state, earned in earlier.items():
            for after, paid in outcomes[state]:
                best[after] = max(best.get(after, 0), earned + paid)
        most.append(max(best.values()))
    return most


@pytest.mark.parametrize("seed", range(5))
def test_relays_optimum_is_that_of_a_plain_search(seed):
    task = ladder("Relay6", agents=3)
    task.reset(seed=seed)
    plain = plain_world(task, task.state()[0])
    for steps, most in enumerate(searched(plain.corridors[0], plain.starts, 48), 1):
        task.max_cycles = steps
        assert task.optimum() == most


@pytest.mark.parametrize("length", range(6, 11))
def test_the_optimum_does_not_depend_on_where_a_doubtful_pass_goes(length):
    for steps in (*range(1, 50), 500):
        np.testing.assert_array_equal(most_deliveries(length, steps, LEFT), most_deliveries(length, steps, RIGHT))


@pytest.mark.parametrize("family", ["Vaults", "Relay"])
def test_a_family_has_one_small_observation(family):
    spaces = [ladder(name).observation_space("agent_0") for name in IDS if name.startswith(family)]
    assert spaces[0] == spaces[1] == spaces[2] and spaces[0].shape[0] < 100


@pytest.mark.parametrize(("name", "agents"), [("Vaults4", 2), ("Vaults4", 1024), ("Relay6", 3), ("Relay6", 1023)])
def test_the_least_and_largest_sizes_are_shown_whole(name, agents):
    task = ladder(name, agents=agents, render_mode="ansi")
    task.reset(seed=0)
    *rows, _ = task.render().splitlines()
    plain = plain_world(task, task.state()[0])
    shown = {(r, c): mark for r, row in enumerate(rows) for c, mark in enumerate(row) if mark != "#"}
    assert shown == plain.marks | dict.fromkeys(plain.places.values(), "@")
    assert max(task.picture().shape) < 1400 and task.picture().std() > 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Vaults4", {"agents": 5}, "agents must be even, not 5"),
        ("Vaults4", {"agents": 1026}, "from 2 to 1,024"),
        ("Vaults4", {"agents": 0}, "from 2 to 1,024"),
        ("Vaults4", {"agents": 4.0}, "whole number"),
        ("Vaults4", {"depth": 2}, "multiple of 3, not 4: each vault of depth 2 takes 3"),
        ("Vaults4", {"depth": 5}, "depth must be a whole number from 1 to 4"),
        ("Vaults4", {"offsets": "no"}, "True or False"),
        ("Vaults4", {"split": "validation"}, "split must be 'train' or 'test'"),
        ("Relay6", {"agents": 8}, "multiple of 3, not 8: each corridor"),
        ("Relay6", {"view": 0}, "view must be"),
        ("Relay6", {"max_cycles": 0}, "max_cycles must be"),
        ("Relay6", {"depth": 2}, "no argument depth"),
        ("DeepVaults48", {"worlds": 10**6}, "more than the limit"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        ladder(name, **options)


@pytest.mark.parametrize("name", ["Vaults4", "Relay6", "DeepVaults48"])
def test_a_lone_world_steps_as_a_batch_does_and_so_does_its_pickle(name):
    env, task = pettingzoo.make("parallel", f"rubi/{name}-v0"), ladder(name)
    act, observations, total = player(name, task, 0.2), task.reset(seed=0)[0], 0
    env.reset(seed=0)
    while env.agents:
        actions, env = act(observations), pickle.loads(pickle.dumps(env))
        *parts, infos = env.step(dict(zip(env.agents, actions[0].tolist(), strict=True)))
        step = task.advance(task.checked(actions))
        for part, expected in zip(parts, step, strict=False):
            np.testing.assert_array_equal(list(part.values()), expected[0])
        assert infos == task.infos_by_agent(step.infos, 0)
        observations, total = step.observations, total + step.rewards.sum()
    assert total

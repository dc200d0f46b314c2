import numpy as np
import pettingzoo
import pytest

from rubi_envs import InputError, make_batch
from rubi_envs.grid import SWITCH2, SWITCH3, TRANSPORT, shortest_episode
from tests.plain_grid import PlainGrid, random_layout


def make(layout, **options):
    return pettingzoo.make("parallel", "rubi/Switch2-v0", layout=layout, **options)


@pytest.mark.parametrize("plates", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_the_engine_agrees_with_the_plain_rules(seed, plates):
    layout = random_layout(seed, plates)
    env, random = make(layout), np.random.default_rng(seed)
    for _ in range(300):
        if not env.agents:
            env.reset()
            plain = PlainGrid(layout)
        actions = random.integers(env.action_space("agent_0").n, size=len(env.agents)).tolist()
        observations, rewards, terminated, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        paid, effective, causes = plain.step(actions)
        parts, state = plain.state()
        for number, agent in enumerate(env.possible_agents):
            assert (rewards[agent], terminated[agent]) == (number in paid, plain.solved)
            assert infos[agent] == {"effective_action": effective.get(number, 0), "caused_change": number in causes}
            assert observations[agent].tolist() == pytest.approx(
                np.r_[state, parts[number], np.eye(len(parts))[number]]
            )


@pytest.mark.parametrize("seed", range(6))
def test_the_numbering_of_agents_favours_no_one(seed):
    layout = random_layout(seed)
    letters = "ABCDE"[: len(make(layout).possible_agents)]
    env, mirrored = make(layout), make(layout.translate(str.maketrans(letters, letters[::-1])))
    for actions in np.random.default_rng(seed).integers(env.action_space("agent_0").n, size=(400, len(letters))):
        if not env.agents:
            env.reset(), mirrored.reset()
        results = [
            it.step(dict(zip(it.agents, order, strict=True)))
            for it, order in ((env, actions), (mirrored, actions[::-1]))
        ]
        for part in (1, 4):
            assert list(results[0][part].values()) == list(results[1][part].values())[::-1]


@pytest.mark.parametrize(
    ("layout", "passing", "steps"),
    [(SWITCH2, True, 10), (SWITCH3, True, 10), (TRANSPORT, True, 19), (TRANSPORT, False, 24)],
)
def test_shortest_episodes(layout, passing, steps):
    script = shortest_episode(layout, passing)
    batch = make_batch("rubi/Switch2-v0", layout=layout, max_cycles=steps)
    batch.reset()
    results = [batch.step([actions]) for actions in script]
    assert [step.terminated.all() for step in results] == [False] * (steps - 1) + [True]
    assert not results[-1].truncated.any()


def test_a_plate_holds_its_door_only_while_someone_stands_on_it():
    env = make("Ar.Ba..G", render_mode="ansi")
    env.reset()
    rows = []
    for actions in [(0, 4), (4, 4), (3, 4), (0, 4), (0, 3), (0, 3), (0, 4)]:
        env.step(dict(zip(env.agents, actions, strict=True)))
        rows.append(env.render())
    # Shut; opened too late; entered as the holder leaves; walked on; left through the shut door; and shut again.
    assert rows == ["Ar.Ba..G", ".A.B...G", "Ar..B..G", "Ar..aB.G", "Ar..B..G", "Ar.Ba..G", "Ar.Ba..G"]


def test_plates_take_a_team():
    assert len(shortest_episode("Ar.BaG")) == 3
    with pytest.raises(InputError, match="too few"):
        shortest_episode("Ar.aG")


def test_the_solver_refuses_what_it_cannot_do():
    with pytest.raises(InputError, match="cannot be solved"):
        shortest_episode("SABG", passing=False)
    with pytest.raises(InputError, match="too large"):
        shortest_episode("ABCDEFHIJKLMNO.G")


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("A..\n.G", "row 2, column 3: the row has 2 cells"),
        ("A.\n\n.G", "row 2, column 1: the row has 0 cells"),
        ("A.?G", "row 1, column 3: '\\?' is none of"),
        ("A.\n..", "no goal, G, from row 1, column 1 to row 2, column 2"),
        ("..G", "no agent"),
        ("A.\nAG", "row 2, column 1: there is a second A"),
        ("ASSG", "column 3: there is a second S"),
        ("A.bG", "column 3: door b has no switch 2"),
        ("A1.G", "column 2: switch 1 has no door a"),
        ("Ar.G", "column 2: plate r has no door a"),
        ("A1raG", "column 4: door a has both a switch, 1, and a plate, r"),
        ("r#AaG", "column 5: no agent can reach the goal"),
        ("A#G", "column 3: no agent can reach the goal"),
        ("Aa1G", "column 4: no agent can reach the goal"),
        ("S#AG", "column 1: no agent can reach the depot"),
        ("SA#BG", "column 5: no load can reach the goal"),
        ("", "empty"),
        ("AG" * 200, "the limit is 256"),
        (7, "must be text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_layouts(layout, message):
    with pytest.raises(InputError, match=message):
        make(layout)


@pytest.mark.parametrize("seed", range(10))
def test_any_text_is_refused_or_runs(seed):
    random, ran = np.random.default_rng(seed), 0
    for _ in range(60):
        text = list(random_layout(int(random.integers(1000))))
        text[random.integers(len(text))] = random.choice([*"#.GSAZ19airz0j \n\té", "", "\r\n"])
        try:
            env = make("".join(text), render_mode="ansi")
        except InputError as error:
            assert "row" in str(error) and "column" in str(error)
            continue
        ran += 1
        for _ in range(20):
            if not env.agents:
                env.reset()
            env.step({agent: random.integers(env.action_space(agent).n) for agent in env.agents})
        assert "A" in env.render() or "A" not in text
    assert ran


def test_text():
    env = make("\n    SA.BG\r\n    #1a.#\n", render_mode="ansi")
    env.reset()
    env.step({"agent_0": 2, "agent_1": 3})
    assert env.render() == "S.B.G\n#A..#\nin the depot 5, carried by no one, delivered 0"

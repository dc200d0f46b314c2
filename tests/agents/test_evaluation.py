import numpy as np
import pytest
from rubi_agents.atfmp import solve
from rubi_agents.evaluation import Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv

from rubi_envs import TASKS, Episode, InputError, make_batch
from rubi_envs.atfmp import lower_bound
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import TaskSpec, resolved
from rubi_envs.grid import SWITCH2, shortest_episode
from tests import gallery

SWITCH = "rubi/Switch2-v0"


class Rehearsed:
    """Plays the optimal episode by heart."""

    def reset(self):
        self.script = iter(shortest_episode(SWITCH2))

    def __call__(self, observations):
        return dict(zip(observations, next(self.script), strict=True))


class RehearsedTogether(Rehearsed):
    def act_batch(self, observations, masks):
        self.worlds = len(observations)
        return [next(self.script)] * self.worlds


def policy_of(learner, name, **options):
    return next(load_learner(learner).policies(MakeEnv(name, **options), 0, 1))


@pytest.mark.parametrize("id", [SWITCH, "rubi/Switch3-v0", "rubi/Transport-v0"])
def test_a_grid_scores_1_at_its_optimum(id):
    task = make_batch(id)
    assert resolved(TASKS[id].score)(task, Episode(0, len(shortest_episode(task.layout)), 1.0, True)) == 1


@pytest.mark.parametrize("id", ["rubi/ATFMP-v0", "rubi/ATFMPMedium-v0", "rubi/ATFMPSmall-v0"])
def test_air_traffics_pinned_scales(id):
    task = make_batch(id)
    # An ID's scale stays as it is when the bound improves, so that scores compare across releases.
    greedy, bound = TASKS[id].score.args[1:]
    assert greedy == task.airspace.greedy().sum() and bound <= lower_bound(task.scenario) <= bound + 1


@pytest.mark.parametrize("arguments", [{}, {"scenario_seed": 3}, {"flights": 80, "scheduler": False, "max_cycles": 3}])
def test_air_traffic_is_scored_on_the_scale_of_the_day_that_it_flies(arguments):
    env = NamedEnv("rubi/ATFMPSmall-v0", arguments)
    task = env.batch(1)
    greedy, bound, plan = task.airspace.greedy().sum(), lower_bound(task.scenario), solve(task.scenario, max_delay=10)
    for choices, score in ((0 * plan.choices, 0), (plan.choices, (greedy - plan.delay) / (greedy - bound))):
        metrics = Evaluator(env).evaluate(lambda seen, it=choices: dict(zip(seen, it, strict=True)), 1, 0)
        assert metrics["score"] == [score]


def test_another_layout_has_no_scale():
    evaluator = Evaluator(NamedEnv(SWITCH, {"layout": "A.G"}))
    assert evaluator.evaluate(lambda seen: {"agent_0": 4}, 1, 0)["score"] == [1] and not evaluator.has_scale


def test_a_policy_with_memory_is_told_when_an_episode_starts():
    together = RehearsedTogether()
    for policy in (Rehearsed(), together):
        assert Evaluator(SWITCH).evaluate(policy, 3, 0) == {
            "score": [1] * 3,
            "episode_length": [10] * 3,
            "team_return": [1] * 3,
        }
    assert together.worlds == 3


def test_a_batch_plays_the_same_episodes_as_one_world_after_another():
    evaluator, policy = Evaluator("tests.gallery:RandomStart"), policy_of("idle", "tests.gallery:RandomStart")
    metrics = evaluator.evaluate(policy, 8, 5)
    assert metrics == evaluator.evaluate(lambda seen: policy(seen), 8, 5) and len(set(metrics["score"])) > 2
    assert metrics["score"] == metrics["team_return"] and not evaluator.has_scale


@pytest.mark.parametrize("game", gallery.GALLERY)
def test_random_and_idle_play_every_game(game):
    name = f"tests.gallery:{game.__name__}"
    evaluator = Evaluator(name)
    best = np.mean(evaluator.evaluate(game().policy, 20, 0)["score"])
    for policy in (policy_of("random", name), policy_of("idle", name)):
        for form in (policy, policy.__call__):
            assert np.mean(evaluator.evaluate(form, 20, 0)["score"]) < best


def test_idle_plays_the_default_action_where_it_is_legal():
    name = "tests.gallery:MasksInInfos"
    assert Evaluator(name).evaluate(policy_of("idle", name, default_action=1), 1, 0)["score"] == [0.9]


def test_a_task_is_scored_with_its_test_arguments_and_scripted_policy(monkeypatch):
    def walk_right(task):
        return lambda seen: dict.fromkeys(seen, 4 * (task.agent_records["cell"][0, 0] < 3))

    spec = TaskSpec(
        "a/Walk-v0",
        "rubi_envs.grid.task:Grid",
        {"layout": "AG"},
        score=lambda task, episode: episode.terminated * len(task.layout.rows[0]) / 10,
        test_kwargs={"layout": "A..G"},
        scripted=walk_right,
    )
    monkeypatch.setitem(TASKS, spec.id, spec)
    metrics = Evaluator(NamedEnv(spec.id)).evaluate(policy_of("scripted", spec.id), 2, 0)
    assert (metrics["score"], metrics["episode_length"]) == ([0.4, 0.4], [3, 3])
    with pytest.raises(InputError, match="no scripted policy"):
        policy_of("scripted", "tests.gallery:Gate")

"""`rubi train`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand, TyperOption

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import DefaultAction, Env, Seed, Settings, Teams, assignments, named_env, value
from rubi_envs.core.batch import MAX_EPISODE_STEPS
from rubi_envs.core.errors import InputError
from rubi_envs.files.output import check_destination

if TYPE_CHECKING:
    from rubi_agents.roles import Performance
    from rubi_agents.training import Trained

MOST_ROWS = 12
"""The roles of a larger team are counted, and not listed by agent."""


class SeveralRewards(TyperCommand):
    """Lets `--reward A B` and `--reward A,B` stand for `--reward A --reward B`, also before the environment."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [it for it in self.params if isinstance(it, TyperOption) and not it.is_flag]
        takes_value = {spelling for option in options for spelling in option.opts}
        words, option, further, has_env = list(args), "", [], False
        for place, word in enumerate(args):
            is_value = place > 0 and args[place - 1] in takes_value
            if word.startswith("-") and not is_value:
                option = word.partition("=")[0]
            elif not is_value and option == "--reward":
                further.append(place)
            elif not is_value:
                has_env = True
        for place in further if has_env else further[:-1]:
            words[place] = f"--reward={words[place]}"
        return super().parse_args(ctx, words)


def train(
    env: Env,
    learner: Annotated[
        str | None,
        Option(
            help="q-learning, profit-sharing, epsilon-greedy, ppo, mappo, coma, vdn, qmix, another that "
            "`rubi bench` has, or file.py:function. The default suits the task."
        ),
    ] = None,
    reward: Annotated[
        list[str] | None,
        Option(
            help="local, team, difference, history, designer, counterfactual or file.py:name. Give several to compare "
            "them. By default the task's own; else team for a small team, and difference for a large one."
        ),
    ] = None,
    trials: Annotated[int | None, Option(help="A budget in episodes, for a tabular learner.")] = None,
    steps: Annotated[int | None, Option(help="A budget in steps of a world. The default suits the task.")] = None,
    learner_settings: Annotated[
        list[str] | None,
        Option("--learner-set", metavar="NAME=VALUE", help="A setting of the learner. May be repeated."),
    ] = None,
    scenario: Annotated[
        list[Path] | None,
        Option(help="For air traffic: a flight schedule or scenario folder. May be repeated, for several days."),
    ] = None,
    partition: Annotated[Path | None, Option(help="For difference rewards: a partition.json.")] = None,
    settings: Settings = None,
    default_action: DefaultAction = None,
    teams: Teams = None,
    new_instances: Annotated[bool, Option("--new-instances", help="If `rubi check` asks for it.")] = False,
    seed: Seed = 0,
    out: Annotated[Path, Option(help="A folder for the policy, its learning curve and a GIF.")] = Path("results"),
) -> None:
    """Train a policy, score it, save it, and say who took which role."""
    from rubi_agents.training import Trainer, files_for
    from rubi_wrappers import Partition

    rewards = [name for names in reward or [] for name in names.split(",")]
    check_destination(out, files_for(rewards), [*(scenario or []), partition])
    named = named_env(env, settings)
    if days := [str(day) for day in scenario or []]:
        if "scenario" in named.arguments:
            raise InputError("scenario is given twice, by --scenario and by --set: give it once")
        named = replace(named, arguments={**named.arguments, "scenario": days if len(days) > 1 else days[0]})
    trainer = Trainer(
        named,
        learner,
        rewards,
        trials=trials,
        steps=steps,
        seed=seed,
        settings={name: value(text) for name, text in assignments("--learner-set", learner_settings).items()},
        partition=Partition.load(partition) if partition else None,
        default_action=value(default_action),
        teams=value(teams),
        new_instances=new_instances,
    )
    results = []
    try:
        with progress_bars() as progress:
            for name in trainer.rewards:
                results.append(trainer.train(name, progress))
    finally:
        # What has been trained is kept, even if a later reward fails or is interrupted.
        if results:
            written = trainer.save(results, out)
            (_print_one if len(trainer.rewards) == 1 else _print_comparison)(trainer.title, results)
            print(f"Wrote {', '.join(written)} in {out}")


def _print_one(title: str, results: list["Trained"]) -> None:
    (trained,) = results
    title, performance = f"{title}, {trained.reward} reward", trained.performance
    if performance is None:
        print(f"{title}: the policy is still playing at the limit of {MAX_EPISODE_STEPS:,} steps.")
        return
    ending = "finishes in" if performance.solved else "runs until the time limit, at"
    print(f"{title}: the policy {ending} {performance.steps:,} steps, with a team reward of {performance.reward:,.6g}.")
    score, team_return, steps = _means(trained)
    scored = f"a score of {score}, " if trained.has_scale else ""
    episodes = len(trained.metrics["score"])
    print(f"Means of {episodes} test episodes: {scored}a team reward of {team_return}, and {steps} steps.")
    _print_roles(performance)


def _print_comparison(title: str, results: list["Trained"]) -> None:
    first = 0 if any(it.has_scale for it in results) else 1
    print(f"{title}: means of {max(len(it.metrics.get('score', ())) for it in results)} test episodes.")
    rows = ([it.reward, *_means(it)[first:]] for it in results)
    print_table(["Trained on", *["Score", "Team reward", "Steps"][first:]], rows)


def _means(trained: "Trained") -> list[str]:
    if not trained.metrics:
        return ["", "", "endless"]
    forms = {"score": ".2f", "team_return": ",.6g", "episode_length": ",.6g"}
    return [format(fmean(trained.metrics[name]), form) for name, form in forms.items()]


def _print_roles(performance: "Performance") -> None:
    if len(performance.deeds) > MOST_ROWS:
        roles = Counter(", ".join(sorted(deeds)) or "stands by" for deeds in performance.deeds.values())
        print_table(["Role", "Agents"], ([role, f"{count:,}"] for role, count in roles.most_common(MOST_ROWS)))
    elif performance.deeds:
        print_table(["Agent", "Role"], ([str(agent), performance.role(agent)] for agent in performance.deeds), names=2)

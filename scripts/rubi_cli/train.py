"""`rubi train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import DefaultAction, Env, Seed, Settings, Teams, named_env, value
from rubi_envs.files.output import check_destination


def train(
    env: Env,
    learner: Annotated[str, Option(help="q-learning, profit-sharing or ppo.")] = "q-learning",
    reward: Annotated[
        str | None,
        Option(
            help="local, team, difference, history, designer or counterfactual. "
            "By default counterfactual on our grids, else difference."
        ),
    ] = None,
    trials: Annotated[int | None, Option(help="Episodes for a tabular learner: 100,000 by default.")] = None,
    steps: Annotated[int | None, Option(help="Steps of a world for PPO. The default suits the task.")] = None,
    scenario: Annotated[Path | None, Option(help="For air traffic: a flight schedule or scenario folder.")] = None,
    partition: Annotated[Path | None, Option(help="For difference rewards: a partition.json.")] = None,
    settings: Settings = None,
    default_action: DefaultAction = None,
    teams: Teams = None,
    new_instances: Annotated[bool, Option("--new-instances", help="If `rubi check` asks for it.")] = False,
    seed: Seed = 0,
    out: Annotated[Path, Option(help="A folder for the policy, its learning curve and a GIF.")] = Path("results"),
) -> None:
    """Train a policy, save it, and say who took which role."""
    from rubi_agents import training
    from rubi_wrappers import Partition

    check_destination(out, training.FILES, [scenario, partition])
    make = named_env(env, [*(settings or []), *([f"scenario={str(scenario)!r}"] if scenario else [])])
    with progress_bars() as progress:
        trained = training.train(
            make,
            learner,
            reward,
            trials=trials,
            steps=steps,
            seed=seed,
            progress=progress,
            partition=Partition.load(partition) if partition else None,
            default_action=value(default_action),
            teams=value(teams),
            new_instances=new_instances,
        )
    written, show = trained.save(out), trained.performance
    ending = "finishes in" if show.solved else "runs until the time limit, at"
    print(f"{trained.title}: the policy {ending} {show.steps:,} steps, with a team reward of {show.reward:,.6g}.")
    if show.deeds:
        print_table(["Agent", "Role"], ([agent, show.role(agent)] for agent in show.deeds), names=2)
    print(f"Wrote {', '.join(written)} in {out}")

"""The ladder beside MAgent2 and POGEMA, what exact credit adds to a step, and the cost of an agent at any team size."""

from typing import Any

import numpy as np
import pettingzoo
from grids import peer_rate
from magent2.environments import battle_v4
from measuring import Report, batch_rate, one_core, parallel_rate, peak_megabytes, rate
from rubi_wrappers import DifferenceRewards, Redistribute

from rubi_envs import TASKS, Batch, make_batch
from rubi_envs.core.registry import resolved

RUNGS = {"Vaults": (4, 16, 64), "Relay": (6, 24, 96), "DeepVaults": (48,)}
SMALL_AND_LARGE = {"Vaults64": (16, 1024), "Relay96": (18, 1023), "DeepVaults48": (18, 1023)}
AGENTS_IN_BATCH = 4096


def measure(report: Report) -> None:
    pogema = {agents: peer_rate("pogema", agents) * agents for sizes in RUNGS.values() for agents in sizes}
    with one_core():
        battle = parallel_rate(battle_v4.parallel_env(), count_agents=True)
        report.figure("MAgent2 battle", battle, "agent-steps/s")
        for family, sizes in RUNGS.items():
            for agents in sizes:
                name = f"{family}{agents}"
                lone = parallel_rate(pettingzoo.make("parallel", f"rubi/{name}-v0"), count_agents=True)
                report.figure(f"{name}, PettingZoo", lone, "agent-steps/s")
                report.ratio(f"{name}, PettingZoo, to POGEMA with as many agents", lone / pogema[agents], least=5)
                batch = _agent_steps(_batch(name, agents))
                report.figure(f"{name}, batch", batch, "agent-steps/s")
                report.ratio(f"{name}, batch, to battle", batch / battle, least=15)
            _credit(report, f"{family}{sizes[-1]}", sizes[-1])
        for name, sizes in SMALL_AND_LARGE.items():
            _growth(report, name, *sizes)


def _batch(name: str, agents: int) -> Batch:
    return make_batch(f"rubi/{name}-v0", AGENTS_IN_BATCH // agents, agents=agents)


def _agent_steps(batch: Batch) -> float:
    return batch_rate(batch) * len(batch.possible_agents)


def _scripted_rate(name: str, batch: Batch) -> float:
    """Agent-steps a second, new maps included, under the scripted policy's actions, which are chosen beforehand."""
    task: Any = batch.unwrapped
    policy = resolved(TASKS[f"rubi/{name}-v0"].scripted)(task)  # type: ignore[arg-type]
    observations, script = batch.reset(seed=0)[0], []
    for _ in range(8 * task.max_cycles):
        script.append(np.array(policy.act_batch(observations)))
        observations = batch.step(script[-1]).observations

    def play() -> float:
        batch.reset(seed=0)
        for actions in script:
            batch.step(actions)
        return len(script) * batch.acting.size

    return rate(play)


def _credit(report: Report, name: str, agents: int) -> None:
    bare = _scripted_rate(name, _batch(name, agents))
    with_credit = _scripted_rate(name, DifferenceRewards(_batch(name, agents)))
    report.ratio(f"{name}: a step with difference rewards, to a bare one", bare / with_credit, most=3)
    shared = _scripted_rate(name, Redistribute(_batch(name, agents), "counterfactual"))
    report.figure(f"{name}: a step with counterfactual sharing, to a bare one", bare / shared, "×")


def _growth(report: Report, name: str, small: int, large: int) -> None:
    """What an agent costs in a large team, to its cost in a small one, with difference rewards."""

    def one_step(agents: int) -> None:
        batch = DifferenceRewards(_batch(name, agents))
        batch.reset(seed=0)
        batch.step(np.zeros(batch.acting.shape, np.int64))

    rates = [_scripted_rate(name, DifferenceRewards(_batch(name, agents))) for agents in (small, large)]
    megabytes = [peak_megabytes(lambda: one_step(agents)) for agents in (small, large)]  # noqa: B023
    report.ratio(f"{name}: an agent's time with {large:,} agents, to {small}", rates[0] / rates[1], most=2)
    report.ratio(f"{name}: its memory", megabytes[1] / megabytes[0], most=2)

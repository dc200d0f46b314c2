"""Stepping air traffic, observations included, beside MAgent2's battle."""

import pettingzoo
from magent2.environments import battle_v4
from measuring import Report, batch_rate, one_core, parallel_rate

import rubi_envs


def measure(report: Report) -> None:
    with one_core():
        peer = parallel_rate(battle_v4.parallel_env(), count_agents=True)
        report.figure("MAgent2 battle", peer, "agent-steps/s")
        for scheduler in (True, False):
            env = pettingzoo.make("parallel", "rubi/ATFMP-v0", scenario=report.day, scheduler=scheduler)
            batch = rubi_envs.make_batch("rubi/ATFMP-v0", scenario=report.day, scheduler=scheduler)
            rates = {
                "PettingZoo": parallel_rate(env, count_agents=True),
                "batch": batch_rate(batch) * batch.acting.size,
            }
            for (face, ours), target in zip(rates.items(), (1.5, 5), strict=True):
                report.figure(f"{face}, scheduler={scheduler}", ours, "agent-steps/s")
                report.ratio(f"{face}, scheduler={scheduler}, to battle", ours / peer, least=target)

"""The grid tasks beside lbforaging, POGEMA and JaxMARL, and compiled training beside training on a Python peer."""

import subprocess
from pathlib import Path

import pettingzoo
from measuring import Report, batch_rate, one_core, parallel_rate, peer_python, rate
from rubi_agents.tabular.training import train_tabular

import rubi_envs
from rubi_envs.core.loading import NamedEnv

GRIDS = ("rubi/Switch2-v0", "rubi/Switch3-v0", "rubi/Transport-v0")
PEERS = {"lbforaging": ["lbforaging"], "pogema": ["pogema", "pettingzoo<1.24"], "coin_game": ["jaxmarl"]}


def peer_rate(name: str, *arguments: int) -> float:
    """The steps a second of the peer `name` in grid_peers.py, which is given the `arguments`."""
    command = [peer_python(name, PEERS[name]), Path(__file__).with_name("grid_peers.py"), name, *map(str, arguments)]
    with one_core():
        return float(subprocess.check_output(command).split()[-1])  # type: ignore[arg-type]


def measure(report: Report) -> None:
    peers = {name: peer_rate(name) for name in PEERS}
    for name, steps in peers.items():
        report.figure(name, steps, "steps/s")
    with one_core():
        for id in GRIDS:
            lone, batch = parallel_rate(pettingzoo.make("parallel", id)), batch_rate(rubi_envs.make_batch(id, 1024))
            report.figure(f"{id}, PettingZoo", lone, "steps/s")
            report.ratio(
                f"{id}, PettingZoo, to the faster peer", lone / max(peers["lbforaging"], peers["pogema"]), least=10
            )
            report.figure(f"{id}, batch of 1,024", batch, "steps/s")
            report.ratio(f"{id}, batch, to coin_game", batch / peers["coin_game"], least=10)

        foraging = NamedEnv("lbforaging:Foraging-8x8-2p-1f-v3")()
        stepped = rate(lambda: train_tabular(foraging, trials=100).lengths.sum())
        report.figure("Q-learning on lbforaging", stepped, "steps/s")
        for id in GRIDS:
            env = pettingzoo.make("parallel", id)
            compiled = rate(lambda: train_tabular(env, reward="history", trials=30_000).lengths.sum())  # noqa: B023
            report.ratio(f"Q-learning with the history rule on {id}, to that", compiled / stepped, least=100)

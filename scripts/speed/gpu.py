"""The grids on a GPU beside JaxMARL's `coin_game` on the same one, and PPO's time there. It needs the extra `cuda`."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measuring import Report, peer_python, rate
from rubi_agents.evaluation import Evaluator
from rubi_agents.learners import load_learner
from rubi_agents.make_env import MakeEnv
from rubi_agents.rewards import shaped

from rubi_envs import TASKS, make_batch

SWITCH_WORLDS = 1024, 65_536
OTHERS = ("Switch2", 65_536), ("Vaults64", 4096), ("Relay96", 4096), ("DeepVaults48", 4096)
STEPS = 48
PPO_TASK, PPO_SCORE, UPDATES_BETWEEN_TESTS = "rubi/Vaults64-v0", 0.8, 20


def measure(report: Report) -> None:
    if not torch.cuda.is_available():
        print("  There is no GPU.")
        return
    for worlds in SWITCH_WORLDS:
        peer, (called, replayed) = _coin_game(worlds), _rates(make_batch("rubi/Switch2-v0", worlds, device="cuda"))
        report.figure(f"coin_game × {worlds:,}, its whole loop compiled", peer, "steps/s")
        report.figure(f"Switch2 × {worlds:,}, step by step, to that", called / peer, "×")
        report.ratio(f"Switch2 × {worlds:,}, in a CUDA graph, to that", replayed / peer, least=2)
    for name, worlds in OTHERS:
        for reward in ("local", "difference"):
            called, replayed = _rates(shaped(make_batch(f"rubi/{name}-v0", worlds, device="cuda"), reward))
            report.figure(f"{name} × {worlds:,}, {reward}, step by step", called, "steps/s")
            report.figure(f"{name} × {worlds:,}, {reward}, in a CUDA graph", replayed, "steps/s")
    for device in ("cpu", "cuda"):
        report.figure(f"PPO on {device}, to a score of {PPO_SCORE} on {PPO_TASK}", _seconds_to_learn(device), "s")


def _coin_game(worlds: int) -> float:
    python = peer_python("coin_game_gpu", ["jaxmarl", "jax[cuda12]"])
    command = [str(it) for it in (python, Path(__file__).with_name("grid_peers.py"), "coin_game", worlds)]
    return float(subprocess.check_output(command, env=os.environ | {"JAX_PLATFORMS": "cuda"}).split()[-1])


def _rates(batch: Any) -> tuple[float, float]:
    """World-steps a second under random actions drawn beforehand: with a call for each step, and in one CUDA graph."""
    batch.reset(seed=0)
    script = torch.randint(batch.action_count, (STEPS, *batch.acting.shape), device="cuda")

    def play() -> None:
        for actions in script:
            batch.step(actions)

    def finished(work: Callable[[], None]) -> float:
        work()
        torch.cuda.synchronize()
        return STEPS * batch.worlds

    called, graph = rate(lambda: finished(play)), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        play()
    return called, rate(lambda: finished(graph.replay))


def _seconds_to_learn(device: str) -> float:
    """With difference rewards, and without the time for tests. Infinite, if twice the usual budget is too little."""
    evaluator, steps, seconds = Evaluator(PPO_TASK), 2 * (TASKS[PPO_TASK].steps or 0), 0.0
    policies = load_learner("ppo").policies(MakeEnv(PPO_TASK, "difference"), 0, steps, {"device": device})
    start = time.perf_counter()
    for update, policy in enumerate(policies, 1):
        if update % UPDATES_BETWEEN_TESTS == 0:
            seconds += time.perf_counter() - start
            if np.mean(evaluator.evaluate(policy, 10, 0)["score"]) >= PPO_SCORE:
                return seconds
            start = time.perf_counter()
    return np.inf

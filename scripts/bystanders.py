"""How often each rule pays an agent that neither pressed a switch nor scored, over random play on the switch maps."""

import numpy as np
from rubi_agents.rewards import shaped

from rubi_envs import make_batch

WORLDS, STEPS = 500, 10_000

if __name__ == "__main__":
    for id in ("rubi/Switch2-v0", "rubi/Switch3-v0"):
        for reward in ("history", "designer", "counterfactual", "difference"):
            batch, random = shaped(make_batch(id, WORLDS), reward), np.random.default_rng(0)
            batch.reset(seed=0)
            pressed, bystanders, paid = np.zeros_like(batch.acting), 0, 0
            for _ in range(STEPS):
                _, rewards, terminated, truncated, infos = batch.step(random.integers(5, size=pressed.shape))
                pressed |= infos["caused_change"] > 0
                idle = terminated & ~pressed & (infos["unshaped_reward"] == 0)
                bystanders, paid = bystanders + idle.sum(), paid + (rewards[idle] > 0).sum()
                pressed &= ~(terminated | truncated)
            print(f"{id}, {reward}: {paid:,} of {bystanders:,} bystanders were paid, {paid / bystanders:.1%}")

"""The IDs of the ladder: generated grid tasks, each at several team sizes."""

from typing import Any

from rubi_envs.core.registry import Episode, register

AGENT_STEPS = 4_000_000
PPO = {"input_range": 2.0, "samples": 8192, "epochs": 2, "gae_lambda": 0.9}
TUNED = {
    "Vaults": {"rate": 2e-3, "discount": 0.95},
    "Relay": {"rate": 6e-3, "discount": 0.95},
    "DeepVaults": {"rate": 2e-3, "discount": 0.95},
}
"""From scripts/tune_ladder.py. They serve every rung of a family, and every reward."""


def fraction_claimed(task: Any, episode: Episode) -> float:
    """The score of Vaults: the fraction of its vaults that were claimed."""
    return episode.team_return / task.vaults


def fraction_of_optimum(task: Any, episode: Episode) -> float:
    """The score of Relay: the deliveries ÷ the most that were possible, and 0 if none was."""
    return episode.team_return / max(task.optimum(episode.world), 1)


VAULTS = {
    "entry_point": "rubi_envs.grid.vaults:Vaults",
    "scripted": "rubi_envs.grid.planners.vaults:VaultsPolicy",
    "score": fraction_claimed,
}
RELAY = {
    "entry_point": "rubi_envs.grid.relay:Relay",
    "scripted": "rubi_envs.grid.planners.relay:RelayPolicy",
    "score": fraction_of_optimum,
}
FAMILIES: list[tuple[str, tuple[int, ...], dict[str, Any], dict[str, Any], str]] = [
    ("Vaults", (4, 16, 64), VAULTS, {}, "hold doors open for each other, on new maps"),
    ("Relay", (6, 24, 96), RELAY, {}, "pass loads along new corridors, three in each"),
    ("DeepVaults", (48,), VAULTS, {"depth": 2, "offsets": False}, "at two-door vaults, with only their view to go by"),
]

for family, sizes, parts, options, summary in FAMILIES:
    for agents in sizes:
        register(
            f"rubi/{family}{agents}-v0",
            **parts,
            kwargs={"agents": agents, **options},
            summary=f"{agents} agents {summary}",
            test_kwargs={"split": "test"},
            reward="difference",
            steps=AGENT_STEPS // agents,
            learner="ppo",
            learner_settings={"ppo": {**PPO, **TUNED[family]}},
            family=family,
        )

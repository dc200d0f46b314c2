"""Stable-Baselines3 on any of our environments or wrappers. It needs the extra `sb3`."""

from rubi_envs.runtime.extras import require_extra

require_extra("sb3", "stable_baselines3")

from rubi_agents.sb3.adapter import vec_env  # noqa: E402
from rubi_agents.sb3.shares import MoveSharesBack  # noqa: E402

__all__ = ["MoveSharesBack", "vec_env"]

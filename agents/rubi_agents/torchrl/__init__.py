"""Any of our environments or wrappers as one batched TorchRL environment. It needs the extra `torchrl`."""

from rubi_envs.runtime.extras import require_extra

require_extra("torchrl", "torchrl")

from rubi_agents.torchrl.env import TorchRLEnv, make_env  # noqa: E402

__all__ = ["TorchRLEnv", "make_env"]

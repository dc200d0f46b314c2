"""Multi-agent environments on one array core. Importing this package registers their IDs."""

from rubi_envs.adapters.from_gymnasium import FromGymnasium
from rubi_envs.adapters.lifted import lift
from rubi_envs.core.batch import Batch
from rubi_envs.core.errors import InputError
from rubi_envs.core.registry import TASKS, make_batch, register_all

__all__ = ["TASKS", "Batch", "FromGymnasium", "InputError", "lift", "make_batch"]

register_all()

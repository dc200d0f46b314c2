"""Multi-agent environments on one array core. Importing this package registers their IDs."""

from rubi_envs.batch import Batch
from rubi_envs.errors import InputError
from rubi_envs.lifted import lift
from rubi_envs.registry import TASKS, make_batch, register_all
from rubi_envs.tuple_env import FromGymnasium

__all__ = ["TASKS", "Batch", "FromGymnasium", "InputError", "lift", "make_batch"]

register_all()

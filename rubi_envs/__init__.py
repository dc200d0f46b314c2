"""Multi-agent environments on one array core. Importing this package registers their IDs."""

from rubi_envs.batch import Batch
from rubi_envs.errors import InputError
from rubi_envs.lifted import lift
from rubi_envs.registry import TASKS, make_batch, register_all

__all__ = ["TASKS", "Batch", "InputError", "lift", "make_batch"]

register_all()

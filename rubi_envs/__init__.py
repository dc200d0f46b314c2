"""Multi-agent environments on one array core. Importing this package registers their IDs."""

from rubi_envs import ids  # noqa: F401
from rubi_envs.adapters.from_gymnasium import FromGymnasium
from rubi_envs.adapters.lifted import lift
from rubi_envs.adapters.simulators import FromJaxMARL, FromVMAS
from rubi_envs.core.batch import Batch, Step
from rubi_envs.core.errors import InputError
from rubi_envs.core.registry import TASKS, Episode, make_batch, register
from rubi_envs.core.task import Task

__all__ = [
    "TASKS",
    "Batch",
    "Episode",
    "FromGymnasium",
    "FromJaxMARL",
    "FromVMAS",
    "InputError",
    "Step",
    "Task",
    "lift",
    "make_batch",
    "register",
]

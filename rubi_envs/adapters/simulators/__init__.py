"""Other libraries' vectorised simulators as batches. A library is imported only when its batch is made."""

from collections.abc import Callable
from typing import Any

from rubi_envs.adapters.simulators.batch import Simulated
from rubi_envs.core.errors import whole_number
from rubi_envs.runtime.extras import require_extra


class FromVMAS(Simulated):
    """A batch of a VMAS scenario. `env` is the VMAS environment, and docs/simulators.md has the details.

    Args:
        factory: A function that returns a new `vmas.make_env(...)`. If it needs an argument, it is given the number
            of worlds. It is called again for each twin.
        worlds: How many. By default, the factory's own `num_envs`, or 1 if it has none.
    """

    def __init__(self, factory: Callable[..., Any], worlds: int | None = None) -> None:
        require_extra("vmas", "vmas")
        from rubi_envs.adapters.simulators.vmas_worlds import VMASWorlds

        super().__init__(VMASWorlds(factory, None if worlds is None else whole_number("worlds", worlds, 1)))


class FromJaxMARL(Simulated):
    """A batch of a JaxMARL environment. docs/simulators.md has the details.

    Args:
        env: What `jaxmarl.make` returns, without JaxMARL's wrappers.
        worlds: How many.
    """

    def __init__(self, env: Any, worlds: int = 1) -> None:
        require_extra("jaxmarl", "jax")
        from rubi_envs.adapters.simulators.jaxmarl_worlds import JaxMARLWorlds

        super().__init__(JaxMARLWorlds(env, whole_number("worlds", worlds, 1)))

"""Holding the control twin to the real world, and saying why it differs."""

from typing import TYPE_CHECKING, Any

from rubi_envs.core.errors import some
from rubi_envs.core.values import same
from rubi_envs.runtime.global_generators import another_thread_draws
from rubi_envs.twins.twin import Call

if TYPE_CHECKING:
    from rubi_envs.adapters.lifted import Lifted

PARTS = ("observations", "rewards", "terminations", "truncations")


def first_mismatch(real: tuple[Any, ...], control: tuple[Any, ...]) -> str | None:
    """The name of the first part in which the results of a `real` call and of the `control`'s differ, if any."""
    for place, part in enumerate(PARTS[: len(real) - 1]):
        if not (real[place] == control[place] if place > 1 else same(real[place], control[place])):
            return part
    return None


def why_irreproducible(base: "Lifted", world: int, episodes: int, call: Call) -> str:
    """What to tell the user when the control of `world` has failed to repeat `call`, in episode number `episodes`."""
    turn = base.turns[world]
    if turn.before != turn.after and another_thread_draws():
        return "Another thread draws from the global generators: give the environment a generator of its own"
    if isinstance(call.arguments, dict) and not same(call.arguments, turn.arguments[0]):
        return "It replayed the info effective_action, which must be an action that has the same result"
    if changed := [".".join(map(str, path)) for path in base.instances[world].set_by_user]:
        return (
            f"The environment has changed since it was wrapped ({some(changed)}), and setting those attributes on a "
            "new instance does not have the same effect: pass factory=, a function that makes it as it is now"
        )
    if episodes > 1 and not base.new_instances:
        return (
            "A used instance differs from a new one. If it was changed in mid-episode, change it between episodes. "
            "If it keeps something through a reset that may be lost, pass new_instances=True, for a new one in each "
            "episode"
        )
    return (
        "Its seed does not determine it, or its copies differ from it: draw all randomness from the seed given to "
        "reset(), wrap it before its first reset, change it only between episodes, or pass factory="
    )

"""Draw the manual's pictures of the grid tasks, into docs/images: `python scripts/pictures.py`."""

from pathlib import Path

from PIL import Image
from rubi_agents.baselines import Scripted
from rubi_agents.gifs import record_frames, save_gif

from rubi_envs.core.loading import NamedEnv

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
FIXED, GENERATED, MOVING = ("Switch2", "Switch3", "Transport"), ("Relay24", "DeepVaults48"), "Vaults16"


def scripted_frames(name: str) -> list[Image.Image]:
    """The start of an episode of the task `name`, under its scripted policy."""
    env = NamedEnv(f"rubi/{name}-v0", {"max_cycles": 16})
    assert env.spec and env.spec.scripted
    return record_frames(env, Scripted(env.spec.scripted), seed=0, length=16)


if __name__ == "__main__":
    for name in FIXED:
        task = NamedEnv(f"rubi/{name}-v0", {"render_mode": "rgb_array"}).batch(1)
        task.reset()
        Image.fromarray(task.render()).quantize().save(IMAGES / f"{name.lower()}.png")  # type: ignore[arg-type]
    for name in GENERATED:
        scripted_frames(name)[4].save(IMAGES / f"{name.lower()}.png")
    save_gif(scripted_frames(MOVING), IMAGES / f"{MOVING.lower()}.gif")

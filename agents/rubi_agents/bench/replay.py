"""Playing a saved policy to a GIF."""

from pathlib import Path

from rubi_agents.bench.folder import SETTINGS, Folder
from rubi_agents.bench.run import MOST_EPISODES, first_episode
from rubi_agents.evaluation import for_testing
from rubi_agents.gifs import record_frames, save_gif
from rubi_agents.roles import Performance, perform
from rubi_agents.saving import load_policy
from rubi_envs.core.errors import InputError, whole_number
from rubi_envs.core.loading import NamedEnv
from rubi_envs.core.registry import find_spec
from rubi_envs.files.output import check_destination, staged
from rubi_envs.runtime.global_generators import undisturbed


def saved_policy(
    source: Path, entrant: str | None, task: str | None, seed: int | None, env: NamedEnv
) -> tuple[Path, NamedEnv]:
    """Find a policy's file, and the environment to play it in.

    Args:
        source: A benchmark's folder, or what `load_policy` takes.
        entrant: In a benchmark, as `Folder.policy` takes it.
        task: The same.
        seed: The same.
        env: Where to play. If its name is empty, that is the benchmark's task, with these arguments added.
    """
    if not (source / SETTINGS).is_file():
        if not source.exists():
            raise InputError(f"{source}: there is no such file or folder")
        if (entrant, task, seed) != (None, None, None):
            raise InputError(f"{source} is not a benchmark's folder, so it takes no --algorithm, --task or --seed")
        if not env.name:
            raise InputError("say with --env where the policy is to play")
        return source, env
    folder = Folder(source)
    file = folder.policy_file(entrant, task, seed or 0)
    if env.name:
        return file, env
    facts = folder.contents.tasks[folder.cell(entrant, task).task]
    # A folder may come from anyone, so no module is imported on its word.
    if not (facts["id"] and find_spec(facts["id"])):
        raise InputError(f"{facts['given'].get('env')} is not an installed ID, so name it with --env, and any --set")
    return file, NamedEnv(facts["id"], {**facts["given"]["options"], **env.arguments})


def play_to_gif(policy: Path, env: NamedEnv, episode: int, out: Path) -> Performance:
    """Play the saved `policy` in the test episode of `env` with the number `episode`, and write the GIF `out`."""
    if out.suffix.lower() != ".gif":
        raise InputError(f"{out}: the name of the GIF must end in .gif")
    check_destination(out.parent, [out.name])
    seed, env = first_episode(0) + whole_number("episode", episode, 0, MOST_EPISODES - 1), for_testing(env)
    # The policy is loaded anew for each play, so that its random choices are the same in both.
    with undisturbed(seed):
        performance = perform(env.batch(1), load_policy(policy), seed)
    if not (frames := record_frames(env, load_policy(policy), seed, performance.steps)):
        raise InputError(f"{env.name} draws nothing with render_mode='rgb_array'")
    with staged(out.parent) as scratch:
        save_gif(frames, scratch / out.name)
    return performance

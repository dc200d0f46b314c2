"""What the tabular learners ask of an environment."""

from gymnasium import spaces

from rubi_envs import Batch, InputError


def action_count(env: Batch) -> int:
    """How many actions every agent has."""
    first = env.action_spaces[env.possible_agents[0]]
    for agent, space in env.action_spaces.items():
        if not isinstance(space, spaces.Discrete) or space.start != 0 or (space is not first and space != first):
            raise InputError(
                f"this learner needs the same Discrete actions, from 0, for every agent; {agent} has {space}"
            )
    if env.reward_shape:
        raise InputError("this learner needs one reward for each agent, and these are vectors")
    return int(first.n)  # type: ignore[attr-defined]

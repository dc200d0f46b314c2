"""The keys of the infos that environments, wrappers and learners agree on."""

from rubi_envs.jit.decorators import Array

Infos = dict[str, Array]

ACTION_MASK = "action_mask"
"""Which actions are legal in the next step."""
CAUSED_CHANGE = "caused_change"
"""1 for an agent that changed the environment for others in this step, such as by opening a door."""
EFFECTIVE_ACTION = "effective_action"
"""What an action came to, such as staying put after a blocked move."""
FINAL_OBS = "final_obs"
"""A batch's observations from before its finished worlds started again."""
FINAL_STATE = "final_state"
"""A batch's `state()` from before its finished worlds started again."""
UNSHAPED = "unshaped_reward"
"""Under a wrapper, the reward that the environment itself paid."""

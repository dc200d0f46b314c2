"""Giving an on-policy learner its shares at the steps that earned them."""

from typing import Any

from rubi_wrappers.sharing.moving_back import LAGS, SHARES, move_step_back
from stable_baselines3.common.callbacks import BaseCallback

from rubi_envs.core.errors import InputError


class MoveSharesBack(BaseCallback):
    """For PPO or A2C on a `vec_env` under Redistribute. A share for an earlier rollout stays where it was paid.

    It works step by step, since by the end of the rollout the returns have been computed.
    """

    def _on_training_start(self) -> None:
        normalizer = self.model.get_vec_normalize_env()
        if normalizer is not None and normalizer.norm_reward:
            raise InputError("MoveSharesBack cannot move rewards that have been normalised: set norm_reward=False")

    def _on_step(self) -> bool:
        slots: Any = self.training_env.unwrapped
        if SHARES not in getattr(slots, "batch_infos", {}):
            raise InputError("MoveSharesBack needs a vec_env of a Redistribute, or of a ParallelEnv that is one")
        # This step's rewards are not in the buffer yet: SB3 adds the array in `locals` after this call.
        buffer, rewards = self.locals["rollout_buffer"], self.locals["rewards"]
        buffer.rewards[buffer.pos] = rewards
        move_step_back(
            buffer.rewards, buffer.pos, *(slots.batch_infos[key].reshape(len(rewards), -1) for key in (SHARES, LAGS))
        )
        rewards[:] = buffer.rewards[buffer.pos]
        return True

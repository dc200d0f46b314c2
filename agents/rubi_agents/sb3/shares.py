"""Giving an on-policy learner its shares at the steps that earned them."""

import numpy as np
from rubi_wrappers.sharing.ledger import DEPTH
from rubi_wrappers.sharing.moving_back import LAGS, SHARES, move_step_back
from stable_baselines3.common.callbacks import BaseCallback

from rubi_envs.core.errors import InputError
from rubi_envs.jit.decorators import Array


class MoveSharesBack(BaseCallback):
    """A callback for PPO or A2C under Redistribute, which moves each share back to the step that earned it.

    A share for an earlier rollout stays where it was paid. This works step by step, since by the end of the rollout
    the returns have been computed.
    """

    def _on_training_start(self) -> None:
        normalizer = self.model.get_vec_normalize_env()
        if normalizer is not None and normalizer.norm_reward:
            raise InputError("MoveSharesBack cannot move rewards that have been normalised: set norm_reward=False")

    def _on_step(self) -> bool:
        # This step's rewards are not in the buffer yet: SB3 adds the array in `locals` after this call.
        buffer, rewards = self.locals["rollout_buffer"], self.locals["rewards"]
        buffer.rewards[buffer.pos] = rewards
        move_step_back(buffer.rewards, buffer.pos, self._by_slot(SHARES, np.float64), self._by_slot(LAGS, np.int64))
        rewards[:] = buffer.rewards[buffer.pos]
        return True

    def _by_slot(self, key: str, dtype: type) -> Array:
        infos, arrays = self.locals["infos"], getattr(self.training_env.unwrapped, "batch_infos", {})
        if key in arrays:
            return arrays[key].reshape(len(infos), -1)
        # Each world has a Redistribute of its own, as when a function makes them.
        if not any(key in info for info in infos):
            raise InputError("MoveSharesBack needs an environment that is wrapped in Redistribute")
        return np.array([info.get(key, np.zeros(DEPTH)) for info in infos], dtype)

import numpy as np
import pytest
from gymnasium import spaces

from rubi_envs import InputError, lift
from tests.gallery import ArrivingLate


class Offset(ArrivingLate):
    def action_space(self, agent):
        return spaces.Discrete(3, start=-1) if agent == "player_0" else spaces.Discrete(2)


@pytest.mark.parametrize("first", range(-2, 3))
@pytest.mark.parametrize("absent", [0, 7])
def test_an_array_of_actions_is_checked_as_a_list_is(first, absent):
    batch, actions = lift(Offset, 2), [[first, absent], [0, 1]]
    batch.reset(seed=0)
    for given in (actions, np.array(actions)):
        if abs(first) <= 1:
            assert batch.checked(given).tolist() == [[first, None], [0, None]]
        else:
            with pytest.raises(InputError, match="of player_0 in world 0 is out of range"):
                batch.checked(given)

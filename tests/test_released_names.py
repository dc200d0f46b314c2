"""The names that the manual of 0.1.0 showed. Programs import them from these places, so they must not move."""

from inspect import signature
from pkgutil import resolve_name

import pytest

SHOWN = {
    "rubi_envs:FromGymnasium": "",
    "rubi_envs:lift": "worlds",
    "rubi_envs:make_batch": "worlds",
    "rubi_envs.atfmp:generate": "",
    "rubi_envs.atfmp:load_scenario": "",
    "rubi_envs.atfmp:save_scenario": "",
    "rubi_envs.grid:shortest_episode": "",
    "rubi_wrappers:DifferenceRewards": "default_action teams partition share_twins factory new_instances",
    "rubi_wrappers:Partition.load": "",
    "rubi_wrappers:RUBI": "default_action",
    "rubi_wrappers:Redistribute": "rule",
    "rubi_wrappers:TeamReward": "teams",
    "rubi_wrappers:move_shares_back": "",
    "rubi_agents.atfmp:solve": "seed",
    "rubi_agents.atfmp.shared_sectors:SharedSectors": "",
    "rubi_agents.bench:bench": "scheduler",
    "rubi_agents.report.page:write_report": "",
    "rubi_agents.roles:perform": "",
    "rubi_agents.sb3:vec_env": "worlds",
    "rubi_agents.sb3.policy:SharedPolicy.load": "",
    "rubi_agents.tabular.learning:Settings": "initial rate discount temperature",
    "rubi_agents.tabular.policy:TabularPolicy.load": "",
    "rubi_agents.tabular.training:train_tabular": "trials settings",
}
"""Each with the keywords that it was shown with."""


@pytest.mark.parametrize("name", SHOWN)
def test_a_name_is_where_it_was_and_takes_its_keywords(name):
    found = resolve_name(name)
    function = found.__init__ if isinstance(found, type) and not issubclass(found, tuple) else found
    assert set(SHOWN[name].split()) <= set(signature(function).parameters)

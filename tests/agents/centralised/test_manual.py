import re

import pytest
from rubi_agents.learners import load_learner

from tests.support import ROOT

PAGE = (ROOT / "docs/learners.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("learner", "column"), [("ppo", 0), ("mappo", 1), ("coma", 2), ("vdn", 3), ("qmix", 3)])
def test_the_manual_has_every_setting_and_the_shared_defaults(learner, column):
    defaults = load_learner(learner).defaults
    assert [name for name in defaults if f"`{name}`" not in PAGE] == []
    rows = re.findall(r"^\| `(\w+)` \| [^|]+ \|((?: `?[\w.,]+`? \|){4})$", PAGE, re.MULTILINE)
    shown = {name: re.sub("[` ,]", "", cells).split("|")[column] for name, cells in rows}
    assert len(shown) == 10 and shown == {name: str(defaults[name]).removesuffix(".0") for name in shown}

import re

import pytest

from helpers.playthroughs import FOLDER, playthrough
from helpers.variants import VARIANTS


@pytest.mark.parametrize("variant", VARIANTS)
def test_seed_0_plays_as_recorded(variant):
    recorded = (FOLDER / f"{variant}.txt").read_text("utf-8")
    # The first release told of a loop as a move from a node to itself.
    recorded = re.sub(r"moves from (\w+) to \1\.", r"moves round a loop, back to \1.", recorded)
    hint = "if the change is meant, run `cd tests && python -m helpers.playthroughs`"
    assert playthrough(variant) == recorded, hint

import pytest

from support.playthroughs import FOLDER, playthrough
from support.variants import VARIANTS


@pytest.mark.parametrize("variant", VARIANTS)
def test_seed_0_plays_as_recorded(variant):
    recorded = (FOLDER / f"{variant}.txt").read_text("utf-8")
    hint = "if the change is meant, run `cd tests && python -m support.playthroughs`"
    assert playthrough(variant) == recorded, hint

import pytest

from vos_core.statistics.needs import Needs, enough_for_all, enough_for_one

EITHER, SEEDS, VIDEOS, BOTH, HOPELESS = Needs(5, 120), Needs(seeds=8), Needs(videos=40), Needs(both=(4, 60)), Needs()


@pytest.mark.parametrize(
    ("needs", "for_all", "for_one"),
    [
        ([EITHER, SEEDS], SEEDS, EITHER),
        ([EITHER, VIDEOS], Needs(videos=120), Needs(5, 40)),
        ([SEEDS, VIDEOS], Needs(both=(8, 40)), Needs(8, 40)),
        ([EITHER, BOTH], Needs(both=(5, 60)), EITHER),
        ([BOTH, Needs(both=(10, 20))], Needs(both=(10, 60)), BOTH),
        ([BOTH, HOPELESS], HOPELESS, BOTH),
    ],
)
def test_what_several_contrasts_need_together(needs, for_all, for_one):
    assert (enough_for_all(needs), enough_for_one(needs)) == (for_all, for_one)

from functools import partial

import pytest

from tests.reporting.fabricate import Fabricated


@pytest.fixture
def fabricate(tmp_path):
    return partial(Fabricated, tmp_path)


@pytest.fixture(scope="session")
def whole(tmp_path_factory):
    """The paper's whole matrix with three seeds, in which fine-tuning adds 5 and nothing else matters."""
    study = Fabricated(tmp_path_factory.mktemp("whole"), seeds=[0, 1, 2])
    study.score_all(lambda cell: 50 + 5 * ("finetune" in study.plan.runs[cell][0].settings["stages"]), noise=0.1)
    return study

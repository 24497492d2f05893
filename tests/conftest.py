import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def sample_data():
    if "VOS_TEST_DATA" not in os.environ:
        pytest.skip("needs the real sample data: set VOS_TEST_DATA")
    return Path(os.environ["VOS_TEST_DATA"])

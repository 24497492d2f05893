import os
from pathlib import Path

import pytest

os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side; this is read when torch is imported
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # bit-for-bit comparisons hold on the CPU


@pytest.fixture(scope="session")
def sample_data():
    if "VOS_TEST_DATA" not in os.environ:
        pytest.skip("needs the real sample data: set VOS_TEST_DATA")
    return Path(os.environ["VOS_TEST_DATA"])

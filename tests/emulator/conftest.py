"""A private copy of the kernels' sources, which a test may edit and run."""

import pytest
from workbench import Workbench


@pytest.fixture
def workbench(tmp_path):
    return Workbench(tmp_path)

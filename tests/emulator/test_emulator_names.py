"""A diagnosis calls shared memory what the kernel calls it."""

import re

import pytest


@pytest.mark.parametrize("step", [12, 14], ids=["own_storage", "storage_inside_the_main_loop"])
def test_a_barrier_is_named_with_its_index(workbench, step):
    old = "ptx::mbarrier_init(shared.full[stage], "
    workbench.replace(step, old, old + "(stage == 2) + ")
    result = workbench.run(step, constants={"kBlockM": 128, "kBlockN": 128, "kStages": 3})
    assert re.search(r"\bshared\.full\[2\](?![.\[])", result.stderr), result.stderr

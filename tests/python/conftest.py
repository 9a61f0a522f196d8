"""These tests take whichever stepgemm Python finds: an installed one, or that of a build."""

import pytest
import torch
from stepgemm import deep_gemm

HAS_HOPPER = torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture
def cuda():
    if not HAS_HOPPER:
        pytest.skip("needs a Hopper card")
    return "cuda"


@pytest.fixture
def settings():
    """For a test that changes those of deep_gemm."""
    yield
    deep_gemm.set_num_sms(0)
    deep_gemm.set_mk_alignment_for_contiguous_layout(128)
    deep_gemm.use_deterministic_algorithms(True)
    deep_gemm.set_ignore_compile_dims(False)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)

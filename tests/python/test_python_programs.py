"""What needs a process of its own: the examples, the benchmark, and life without PyTorch."""

import json
from pathlib import Path

import pytest
import stepgemm
from products import K, M, N
from programs import python

LIBRARY = Path(__file__).parents[2] / "library"


def example(name, device):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    return python(LIBRARY / "examples" / name, **hidden)


def test_the_loss_in_fp8_follows_bf16_s(device):
    assert f"On {device}, the loss in FP8 follows" in example("fp8_linear.py", device)


def test_the_experts_see_changing_counts(device):
    first, *batches = example("masked_experts.py", device).splitlines()
    assert ("one CUDA graph" if device == "cuda" else "without a graph") in first
    assert len({batch.split(".")[0] for batch in batches}) == 3


def test_a_program_of_release_0_1_0_still_runs(device):
    assert python(Path(__file__).with_name("release_program.py"), device) == "all right\n"


def test_the_benchmark_s_format(cuda):
    result = json.loads(python(LIBRARY / "benchmarks/host_cost.py"))
    assert (result["format"], result["version"]) == ("stepgemm-host-cost", 1)
    times = {call["name"]: call["microseconds"] for call in result["calls"]}
    assert times["gemm"] > 0 and times["deep_gemm.fp8_gemm_nt"] > 0


def test_warming_up_needs_neither_a_card_nor_pytorch(tmp_path):
    program = f"""
import sys
sys.modules["torch"] = None
import stepgemm
print(stepgemm.warm_up([({M}, {N}, {K}), stepgemm.Problem({M - 1}, {N}, {K})]))
try:
    stepgemm.gemm
except ImportError as error:
    print(error)
"""
    cache = tmp_path / "cache"
    output = python("-c", program, STEPGEMM_CACHE=str(cache), CUDA_VISIBLE_DEVICES="")
    assert output == "1\nstepgemm.gemm needs PyTorch, which is not installed\n"
    assert any(path.is_file() for path in cache.rglob("*"))


@pytest.mark.parametrize(
    ("problem", "error", "message"),
    [
        ((M, N + 1, K), ValueError, "multiple of 8"),
        (stepgemm.Problem(M, N, K, "gem"), ValueError, "operation must be one of gemm, "),
        (stepgemm.Problem(M, N, K, dtype="float64"), TypeError, "dtype is float64"),
    ],
)
def test_warming_up_refuses_a_bad_problem(problem, error, message):
    with pytest.raises(error, match=message):
        stepgemm.warm_up([problem])


def test_warming_up_for_a_card_that_is_described(tmp_path):
    program = """
import pathlib, sys
sys.modules["torch"] = None
import stepgemm
for sms in 114, 114, 132:
    stepgemm.warm_up([stepgemm.Problem(1024, 4096, 64, dtype="bfloat16")], card_sms=sms)
    print(len(list(pathlib.Path(sys.argv[1]).rglob("*.cubin"))))
"""
    assert python("-c", program, tmp_path, STEPGEMM_CACHE=str(tmp_path)).split() == ["1", "1", "2"]
    with pytest.raises(ValueError, match="device must be cuda or cpu, not cuda:x"):
        stepgemm.warm_up([], device="cuda:x")


def test_a_graph_may_allocate_its_results_with_cuda_malloc_async(cuda):
    program = """
import stepgemm, torch
from products import *
from stepgemm import deep_gemm

x, b = normal(M, K, device="cuda"), with_block_scales(N, K, device="cuda")
def layer():
    values, scales = a = stepgemm.quantize_tokens(x)
    d = stepgemm.gemm(a, b)
    deep_gemm.fp8_gemm_nt((values, scales.contiguous()), b, again := torch.empty_like(d))
    return a, d, again
layer()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    a, d, again = layer()
for _ in range(2):
    x.normal_()
    graph.replay()
    for result in d, again, stepgemm.gemm(a, b):
        assert_product(result, stepgemm.quantize_tokens(x), b)
print(torch.cuda.get_allocator_backend())
"""
    output = python("-c", program, PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync")
    assert output == "cudaMallocAsync\n"


def test_warming_up_takes_a_list_of_problems():
    with pytest.raises(TypeError, match=rf"must be a Problem or \(M, N, K\), not {M}"):
        stepgemm.warm_up((M, N, K))

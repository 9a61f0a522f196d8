"""Threads on either device, and what only a card has: streams, graphs, contexts, large shapes."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import pytest
import stepgemm
import torch
from products import (
    GROUPS,
    K,
    M,
    N,
    WithoutDlpack,
    assert_contiguous_product,
    assert_masked_product,
    assert_product,
    contiguous_layout,
    integers,
    nans,
    normal,
    operands,
    with_token_scales,
)
from stepgemm import deep_gemm

THREADS = 4
HALF_A_SECOND = 10**9  # in cycles


def test_threads(device):
    problems = [operands("fp8", (M - i, K), (N, K), device) for i in range(2 * THREADS)]
    with ThreadPoolExecutor(THREADS) as pool:
        results = list(pool.map(lambda problem: stepgemm.gemm(*problem), problems))
    for d, (a, b) in zip(results, problems, strict=True):
        assert_product(d, a, b)


@pytest.mark.parametrize("wrap", [lambda tensor: tensor, WithoutDlpack], ids=["dlpack", "older"])
def test_a_call_queues_behind_the_current_stream_and_does_not_wait(wrap, cuda):
    (values, scales), b = operands("fp8", (M, K), (N, K), cuda)
    late, d = torch.zeros_like(values), stepgemm.gemm((values, scales), b).fill_(torch.nan)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        torch.cuda._sleep(HALF_A_SECOND)
        late.copy_(values)
        stepgemm.gemm((wrap(late), scales), b, out=d)
    assert not side.query()
    side.synchronize()
    assert_product(d, (values, scales), b)


def test_a_graph_replays_with_new_values_and_counts(cuda):
    x = normal(GROUPS, M, K, device=cuda)
    b = stepgemm.quantize_blocks(normal(GROUPS, N, K, device=cuda))
    counts, d = integers([M] * GROUPS, cuda), nans(GROUPS, M, N, device=cuda)

    def layer():
        a = stepgemm.quantize_tokens(x)
        deep_gemm.m_grouped_fp8_gemm_nt_masked(a, b, d, counts, M // 2)
        return a

    layer()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        a = layer()
    for new_counts in ([M, 0, 7], [1, M, 0]):
        x.normal_()
        counts.copy_(integers(new_counts, cuda))
        d.fill_(torch.nan)
        graph.replay()
        assert_masked_product(d, stepgemm.quantize_tokens(x), b, counts)
        assert_masked_product(d, a, b, counts)


def current_context():
    context = ctypes.c_void_p()
    assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)) == 0
    return context.value


def test_a_green_context_stays_current(cuda):
    a, b = operands("fp8", (M, K), (N, K), cuda)
    d, primary = nans(M, N, device=cuda), current_context()

    def first_call():
        torch.cuda.synchronize()
        green = torch.cuda.green_contexts.GreenContext.create(num_sms=16, device_id=0)
        green.set_context()
        before = current_context()
        stepgemm.gemm(a, b, out=d)
        after = current_context()
        torch.cuda.current_stream().synchronize()
        green.pop_context()
        return before, after

    with ThreadPoolExecutor(1) as pool:
        before, after = pool.submit(first_call).result()
    assert after == before != primary
    assert_product(d, a, b)


def test_another_library_may_unbind_the_context(cuda):
    a, b = operands("fp8", (M, K), (N, K), cuda)
    d, primary = stepgemm.gemm(a, b).fill_(torch.nan), current_context()
    bind = ctypes.CDLL("libcuda.so.1").cuCtxSetCurrent
    assert bind(None) == 0
    try:
        stepgemm.gemm(a, b, out=d)
        assert current_context() is None
    finally:
        bind(ctypes.c_void_p(primary))
    assert_product(d, a, b)


def test_mixed_devices_are_refused(cuda):
    a, (values, scales) = operands("fp8", (M, K), (N, K), cuda)
    with pytest.raises(ValueError, match="a is on cuda:0 and b's scales on cpu"):
        stepgemm.gemm(a, (values, scales.cpu()))


@pytest.mark.parametrize("kind", ["fp8", "bf16"])
@pytest.mark.parametrize("m", [1, 16, 129, 4096])
def test_large_dense(kind, m, cuda):
    a, b = operands(kind, (m, 7168), (4096, 7168), cuda)
    assert_product(stepgemm.gemm(a, b), a, b)
    bias = normal(4096, device=cuda, dtype=torch.float32)
    assert_product(stepgemm.gemm(a, b, bias=bias, sm_count=100, compiled_dims=""), a, b, plus=bias)


@pytest.mark.parametrize("kind", ["fp8", "bf16"])
def test_large_groups(kind, cuda):
    counts = [1000, 0, 1, 2048]
    row_groups = contiguous_layout(counts, 128, cuda)
    a, b = operands(kind, (len(row_groups), 2048), (4, 7168, 2048), cuda)
    bias = normal(4, 7168, device=cuda)
    d = stepgemm.contiguous_gemm(a, b, row_groups, bias=bias)
    assert_contiguous_product(d, a, b, row_groups, bias)

    a, b = operands(kind, (4, 2048, 2048), (4, 7168, 2048), cuda)
    counts = integers(counts, cuda)
    d = stepgemm.masked_gemm(a, b, counts, nans(4, 2048, 7168, device=cuda), expected_rows=512)
    assert_masked_product(d, a, b, counts)


def test_large_gradient(cuda):
    a, b = with_token_scales(4096, 4112, device=cuda), with_token_scales(7168, 4112, device=cuda)
    assert_product(stepgemm.weight_gradient(a, b), a, b)

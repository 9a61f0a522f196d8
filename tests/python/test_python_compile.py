"""The calls under torch.compile and other tracers, and their operators under PyTorch's checks."""

import pytest
import stepgemm
import torch
from products import (
    BLOCK,
    GROUPS,
    K,
    M,
    N,
    assert_product,
    contiguous_layout,
    fp8,
    integers,
    nans,
    normal,
    operands,
    with_token_scales,
)
from stepgemm import deep_gemm
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map


def every_call(device, m=M):
    """The name of each function that has an operator, and arguments for it."""
    dense = operands("fp8", (m, K), (N, K), device)
    batch = operands("fp8", (GROUPS, m, K), (GROUPS, N, K), device)
    row_groups = contiguous_layout([64, 64, 64], 64, device)
    experts = operands("fp8", (len(row_groups), K), (GROUPS, N, K), device)
    gradient = [with_token_scales(rows, 3 * BLOCK, device=device) for rows in (m, N)]
    x = normal(K, N, device=device)
    return {
        "gemm": dense,
        "batched_gemm": batch,
        "contiguous_gemm": (*experts, row_groups),
        "masked_gemm": (*batch, integers([m, 0, 7], device), x.new_zeros(GROUPS, m, N)),
        "weight_gradient": (*gradient, torch.ones(m, N, device=device)),
        "grouped_weight_gradient": (*gradient, integers([2 * BLOCK, 0, BLOCK], device)),
        "quantize_tokens": (x,),
        "quantize_blocks": (x,),
        "quantize_channels": (x,),
        "transpose_scales": (torch.rand(m, 3, device=device),),
    }


def call(name, arguments):
    options = {"alignment": 64} if name == "contiguous_gemm" else {}
    return getattr(stepgemm, name)(*arguments, **options)


def copied(tensors):
    return tree_map(lambda t: t.new_empty_strided(t.shape, t.stride()).copy_(t), tensors)


def assert_same(results, expected):
    for ours, theirs in zip(tree_leaves(results), tree_leaves(expected), strict=True):
        assert ours.stride() == theirs.stride()
        assert torch.equal(ours.float(), theirs.float())


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def test_every_call_is_traced_whole(device):
    def call_all(calls):
        return {name: call(name, arguments) for name, arguments in calls.items()}

    calls = every_call(device)
    compiled = torch.compile(call_all, fullgraph=True, backend="aot_eager")
    assert_same(compiled(copied(calls)), call_all(copied(calls)))


class Operators(TorchDispatchMode):
    """Records the calls of our operators."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if operator.namespace == "stepgemm":
            self.calls.append((operator, arguments))
        return operator(*arguments, **keywords or {})


@pytest.mark.parametrize("name", every_call("cpu"))
def test_opcheck(name, device, monkeypatch):
    # opcheck clones its arguments, which would close the gaps between columns of scales.
    arguments = every_call(device, m=M - M % 4)[name]
    with Operators() as operators:
        call(name, arguments)
    [(operator, arguments)] = operators.calls

    # It also looks for mutations with allclose, which PyTorch lacks for FP8.
    allclose = torch.allclose
    monkeypatch.setattr(torch, "allclose", lambda x, y, **kw: allclose(x.float(), y.float(), **kw))
    assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_outputs_with_gaps_are_written_in_place(backend, device):
    def layer(x, a, b, d):
        stepgemm.gemm(stepgemm.quantize_tokens(x, out=a), b, out=d)

    x, (a, b) = normal(M, K, device=device), operands("fp8", (M, K), (N, K), device)
    wide = nans(M, N + 8, device=device)
    torch.compile(layer, fullgraph=True, backend=backend)(x, a, b, wide[:, :N])
    assert_same(a, stepgemm.quantize_tokens(x))
    assert_product(wide[:, :N], a, b)
    assert wide[:, N:].isnan().all()


def test_inductor_keeps_the_scales_layout_for_any_m(device):
    def layer(x, b):
        return stepgemm.gemm(stepgemm.quantize_tokens(x), b)

    compiled = torch.compile(layer, fullgraph=True)
    b = stepgemm.quantize_blocks(normal(N, K, device=device))
    for m in (M, M - 1, M - 2):
        x = normal(m, K, device=device)
        assert torch.equal(compiled(x, b), layer(x, b))


def test_deep_gemm_under_inductor(device):
    def multiply(a, b, d, gradient_b, gradient):
        deep_gemm.fp8_gemm_nt(a, b, d)
        deep_gemm.fp8_gemm_nt(a, gradient_b, gradient, gradient, (1, 1, BLOCK), "n")

    a, gradient_b = (fp8(rows, K, device=device, scale_rows=1) for rows in (M, N))
    b = fp8(N, K, device=device, scale_rows=BLOCK)
    d, gradient = nans(M, N, device=device), torch.ones(M, N, device=device)
    torch.compile(multiply, fullgraph=True)(a, b, d, gradient_b, gradient)
    assert_product(d, a, b)
    assert_product(gradient, a, gradient_b, plus=torch.ones_like(gradient))


def test_deep_gemm_s_other_calls_are_traced_whole(device):
    def multiply(calls, bf16, flat, outputs):
        a, b, counts, _ = calls["masked_gemm"]
        deep_gemm.m_grouped_fp8_gemm_nt_masked((a[0], a[1].contiguous()), b, outputs[0], counts, M)
        a, b, row_groups = calls["contiguous_gemm"]
        deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, b, outputs[1], row_groups * 0)
        deep_gemm.bf16_gemm_nt(*bf16, outputs[2])
        deep_gemm.k_grouped_fp8_gemm_nt_contiguous(*flat, outputs[3], [BLOCK, 0, 2 * BLOCK], None)
        return outputs

    calls = every_call(device)
    flat = [(values.flatten(), scales) for values, scales in calls["weight_gradient"][:2]]
    bf16 = operands("bf16", (M, K), (N, K), device)
    outputs = [normal(*shape, N, device=device) for shape in ((GROUPS, M), (192,), (M,))]
    outputs.append(torch.ones(GROUPS, M, N, device=device))
    compiled = torch.compile(multiply, fullgraph=True, backend="aot_eager")
    inputs = calls, bf16, flat
    assert_same(compiled(*inputs, copied(outputs)), multiply(*inputs, copied(outputs)))


class Layer(torch.nn.Module):
    """Calls that allocate, one that writes into `out`, and two of deep_gemm's."""

    def __init__(self, device):
        super().__init__()
        self.weight = torch.nn.Parameter(normal(N, K, device=device))

    def forward(self, x):
        a, b = stepgemm.quantize_tokens(x), stepgemm.quantize_blocks(self.weight)
        y = stepgemm.gemm(a, b)
        same, again = torch.empty_like(y), torch.empty_like(y)
        stepgemm.gemm(a, b, out=same)
        deep_gemm.fp8_gemm_nt((a[0], a[1].contiguous()), b, again)
        dw = torch.empty_like(self.weight, dtype=torch.float32)
        dy, xt = stepgemm.quantize_channels(y), stepgemm.quantize_channels(x)
        deep_gemm.fp8_gemm_nt(dy, xt, dw, None, (1, 1, BLOCK), "n")
        return y, same, again, dw


TRACERS = {
    "jit.trace": torch.jit.trace,
    "make_fx": lambda layer, x: make_fx(layer)(x),
    "make_fx before dispatch": lambda layer, x: make_fx(layer, pre_dispatch=True)(x),
    "export": lambda layer, x: torch.export.export(layer, (x,)).module(),
    "strict export": lambda layer, x: torch.export.export(layer, (x,), strict=True).module(),
}


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_computes_from_its_new_input(tracer, device):
    layer = Layer(device)
    traced = TRACERS[tracer](layer, normal(M, K, device=device))
    for m in (M, M - 1, M - 9) if tracer == "jit.trace" else (M,):
        x = normal(m, K, device=device)
        assert_same(traced(x), layer(x))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_saved_trace_may_write_into_a_tensor_that_it_has_captured(device, tmp_path):
    (x, w), d = operands("bf16", (M, K), (N, K), device), normal(M, N, device=device)
    torch.jit.trace(lambda x: stepgemm.gemm(x, w, out=d) * 2, x).save(str(tmp_path / "trace.pt"))
    assert_product(torch.jit.load(tmp_path / "trace.pt")(-x) / 2, -x, w)


@pytest.mark.parametrize("transform", [torch.vmap, torch.func.functionalize, torch.func.grad])
def test_the_transforms_of_torch_func_are_refused(transform, device):
    x, w = normal(2, M, K, device=device), normal(N, K, device=device)
    with pytest.raises(ValueError, match="has no memory of its own, as under vmap"):
        transform(lambda x: stepgemm.gemm(x.view(-1, K), w).sum())(x)


def test_a_compiled_gradient_that_is_refused_leaves_d_alone(device):
    a, b = (with_token_scales(rows, K, device=device) for rows in (M, 252))
    d = torch.ones(M, 252, device=device)
    with pytest.raises(ValueError, match="N must be"):
        torch.compile(deep_gemm.fp8_gemm_nt, fullgraph=True)(a, b, d, None, (1, 1, BLOCK))
    assert (d == 1).all()


def test_fake_tensors_need_no_card():
    with torch._subclasses.FakeTensorMode():
        x, w = torch.empty(M, K, device="cuda"), torch.empty(N, K, device="cuda")
        d = stepgemm.gemm(stepgemm.quantize_blocks(x), stepgemm.quantize_blocks(w))
    assert (d.shape, d.dtype, d.device.type) == ((M, N), torch.bfloat16, "cuda")

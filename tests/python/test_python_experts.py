"""stepgemm.experts and stepgemm.gated_mlp."""

import pytest
import stepgemm
import torch
from products import dequantized, nans, normal
from torch.nn.functional import silu

TOKENS, HIDDEN, INNER, EXPERTS, TOP = 21, 256, 128, 4, 2


def weights(device, *experts):
    return [
        stepgemm.quantize_blocks(normal(*experts, rows, k, device=device) * k**-0.5)
        for rows, k in ((2 * INNER, HIDDEN), (HIDDEN, INNER))
    ]


def routes(device, tokens=TOKENS):
    shares, ids = torch.rand(tokens, EXPERTS, device=device).topk(TOP)
    return ids, shares


def error(got, wanted):
    return float((got.double() - wanted).norm() / wanted.norm())


def swiglu(both):
    gate, up = both.chunk(2, -1)
    return silu(gate) * up


def layer(expert, x, w13, w2, ids, shares):
    out = torch.zeros_like(x, dtype=torch.float64)
    for e in range(EXPERTS):
        products = expert(x, (w13[0][e], w13[1][e]), (w2[0][e], w2[1][e]))
        out += (shares * (ids == e)).sum(1, keepdim=True) * products
    return out


def in_fp64(x, w13, w2):
    return swiglu(x.double() @ dequantized(w13).T) @ dequantized(w2).T


def unfused(x, w13, w2):
    hidden = swiglu(stepgemm.gemm(stepgemm.quantize_tokens(x), w13))
    return stepgemm.gemm(stepgemm.quantize_tokens(hidden), w2)


def test_the_error_is_no_larger_than_that_of_the_unfused_calls(device):
    # The two errors are close, so both devices get the same data.
    layers = [tuple(part.to(device) for part in each) for each in weights("cpu", EXPERTS)]
    x, *routing = (
        each.to(device) for each in (normal(300, HIDDEN, device="cpu"), *routes("cpu", 300))
    )
    arguments = x, *layers, *routing
    exact = layer(in_fp64, *arguments)
    assert error(stepgemm.experts(*arguments), exact) <= error(
        layer(unfused, *arguments).bfloat16(), exact
    )


def test_the_gated_mlp_is_one_expert_for_all(device):
    x, (w13, w2) = normal(TOKENS, HIDDEN, device=device), weights(device)
    y = stepgemm.gated_mlp(x, w13, w2, batch_invariant=True)
    assert error(y, in_fp64(x, w13, w2)) < 0.05
    stacked = [(values[None], scales[None]) for values, scales in (w13, w2)]
    ones = torch.ones(TOKENS, 1, device=device)
    assert torch.equal(y, stepgemm.experts(x, *stacked, ones.int() - 1, ones))


@torch.no_grad()
def test_it_matches_the_module_of_transformers(device):
    transformers = pytest.importorskip("transformers")
    from transformers.models.qwen3_moe.modeling_qwen3_moe import Qwen3MoeExperts

    config = transformers.Qwen3MoeConfig(
        hidden_size=HIDDEN, moe_intermediate_size=INNER, num_experts=EXPERTS
    )
    module, (w13, w2) = Qwen3MoeExperts(config).to(device), weights(device, EXPERTS)
    module.gate_up_proj.copy_(dequantized(w13))
    module.down_proj.copy_(dequantized(w2))
    x, (ids, shares) = normal(TOKENS, HIDDEN, device=device), routes(device)
    y = stepgemm.experts(x, w13, w2, ids, shares.bfloat16())
    assert error(y, module(x.float(), ids, shares).double()) < 0.05


def test_views_ids_of_either_size_and_a_workspace_change_no_bit(device):
    x, layers, (ids, shares) = (
        normal(TOKENS, HIDDEN, device=device),
        weights(device, 4),
        routes(device),
    )
    wanted = stepgemm.experts(x, *layers, ids, shares)
    size = stepgemm.workspace_bytes(2 * TOKENS, HIDDEN, INNER, EXPERTS, TOP)
    workspace = torch.full((size,), 0xFF, dtype=torch.uint8, device=device)
    wide, out = torch.cat([x, x], 1), nans(TOKENS, 2 * HIDDEN, device=device)
    ids = ids.int().T.contiguous().T
    stepgemm.experts(wide[:, HIDDEN:], *layers, ids, shares, out[:, :HIDDEN], workspace=workspace)
    assert torch.equal(out[:, :HIDDEN], wanted) and out[:, HIDDEN:].isnan().all()


def test_a_batch_invariant_token_does_not_depend_on_the_others(device):
    x, layers, (ids, shares) = (
        normal(TOKENS, HIDDEN, device=device),
        weights(device, 4),
        routes(device),
    )
    whole, alone = (
        stepgemm.experts(x[:count], *layers, ids[:count], shares[:count], batch_invariant=True)
        for count in (TOKENS, 1)
    )
    assert torch.equal(whole[:1], alone)


def test_no_tokens_give_no_rows(device):
    x = normal(0, HIDDEN, device=device)
    assert stepgemm.experts(x, *weights(device, EXPERTS), *routes(device, 0)).shape == (0, HIDDEN)
    assert stepgemm.gated_mlp(x, *weights(device)).shape == (0, HIDDEN)


def changed(pair, index, change):
    return tuple(change(each) if i == index else each for i, each in enumerate(pair))


BAD = {
    "x: expected BF16": lambda a: {"x": a["x"].float()},
    r"x: expected a tensor \[T, H\]": lambda a: {"x": a["x"][None]},
    "hidden size": lambda a: {"x": a["x"][:, :192]},
    "w2: expected the shape": lambda a: {"x": a["x"][:, :128], "out": None},
    "w13: expected the shape": lambda a: {"w13": a["w2"]},
    "w13's scales": lambda a: {"w13": changed(a["w13"], 1, lambda scales: scales[:, :1])},
    "w2's scales": lambda a: {"w2": changed(a["w2"], 1, lambda scales: scales[:3])},
    "w13: expected a row-major": lambda a: {"w13": changed(a["w13"], 0, lambda w: w.mT)},
    "topk_ids: expected the shape": lambda a: {"topk_ids": a["topk_ids"][1:]},
    "topk_ids: expected Int32 or Int64": lambda a: {"topk_ids": a["topk_weights"]},
    "topk_weights": lambda a: {"topk_weights": a["topk_weights"][:, :1]},
    "for token 0: expected an expert from 0 to 3": lambda a: {"topk_ids": a["topk_ids"] + 2**32},
    "the workspace: expected .* bytes": lambda a: {"workspace": a["x"].new_empty(64)},
    "out.* x": lambda a: {"out": a["x"]},
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_argument_is_named_and_nothing_is_written(message, device):
    out = nans(TOKENS, HIDDEN, device=device)
    names = "x", "w13", "w2", "topk_ids", "topk_weights", "out"
    values = normal(TOKENS, HIDDEN, device=device), *weights(device, EXPERTS), *routes(device), out
    arguments = dict(zip(names, values, strict=True))
    with pytest.raises(ValueError, match=message):
        stepgemm.experts(**arguments | BAD[message](arguments), check_values=True)
    assert out.isnan().all()


@pytest.mark.parametrize("has_workspace", [False, True])
def test_it_survives_torch_compile_for_any_number_of_tokens(has_workspace, device):
    layers = weights(device, EXPERTS)
    size = stepgemm.workspace_bytes(TOKENS, HIDDEN, INNER, EXPERTS, TOP)
    workspace = torch.empty(size, dtype=torch.uint8, device=device) if has_workspace else None

    def block(x, ids, shares):
        return x + stepgemm.experts(x * 2, *layers, ids, shares, workspace=workspace)

    compiled = torch.compile(block, fullgraph=True, dynamic=True)
    for tokens in (TOKENS, TOKENS - 2):
        arguments = normal(tokens, HIDDEN, device=device), *routes(device, tokens)
        assert torch.equal(compiled(*arguments), block(*arguments))


@pytest.mark.parametrize("tokens", [1, TOKENS, 700])
def test_one_captured_graph_is_right_for_any_routing(tokens, cuda):
    x, layers, (ids, shares) = (
        normal(tokens, HIDDEN, device=cuda),
        weights(cuda, 4),
        routes(cuda, tokens),
    )
    stepgemm.experts(x, *layers, ids, shares)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        # The second layer takes over the workspace that the first has just left.
        y = stepgemm.experts(stepgemm.experts(x, *layers, ids, shares), *layers, ids, shares)
    for other in (routes(cuda, tokens)[0], torch.full_like(ids, 2), ids * 0 - 1, ids * 0 + EXPERTS):
        ids.copy_(other)
        graph.replay()
        first = stepgemm.experts(x, *layers, ids, shares)
        torch.cuda.synchronize()
        assert torch.equal(y, stepgemm.experts(first, *layers, ids, shares))
    assert not y.any()


def test_a_warm_call_with_its_own_tensors_allocates_nothing(cuda):
    arguments = normal(TOKENS, HIDDEN, device=cuda), *weights(cuda, EXPERTS), *routes(cuda)
    size = stepgemm.workspace_bytes(TOKENS, HIDDEN, INNER, EXPERTS, TOP)
    workspace = torch.empty(size, dtype=torch.uint8, device=cuda)
    out = stepgemm.experts(*arguments, workspace=workspace)
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    stepgemm.experts(*arguments, out, workspace=workspace)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before

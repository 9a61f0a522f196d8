"""A whole gated layer, with or without experts."""

from collections.abc import Callable

import torch
from torch import Tensor

from . import _native
from ._operators import define_operator, is_traced, operators, require_tensor, warn_of_gradients
from ._quantizers import widened

Weights = tuple[Tensor, Tensor]


def workspace_bytes(
    tokens: int, hidden: int, intermediate: int, experts: int = 1, top: int = 0
) -> int:
    """The size of a workspace for `experts`, or with a `top` of 0 for `gated_mlp`.

    It is also enough for fewer tokens.
    """
    return _native.workspace_bytes(tokens, hidden, intermediate, experts, top)


def _run(
    x: Tensor,
    w13: Tensor,
    w13_scales: Tensor,
    w2: Tensor,
    w2_scales: Tensor,
    ids: Tensor | None,
    weights: Tensor | None,
    out: Tensor,
    workspace: Tensor | None,
    sm_count: int,
    batch_invariant: bool,
    check_values: bool,
) -> None:
    """Finds the workspace here, where a tracer need not know how its size follows from theirs."""
    if workspace is None:
        # The library says what is wrong with any other ranks.
        has_ranks = x.ndim == 2 and (w2.ndim == 2 if ids is None else (w2.ndim, ids.ndim) == (3, 2))
        routes = () if ids is None or not has_ranks else (w2.shape[0], ids.shape[1])
        size = workspace_bytes(x.shape[0], x.shape[1], w2.shape[-1], *routes) if has_ranks else 1
        workspace = x.new_empty(size=(size,), dtype=torch.float8_e4m3fn)
    elif workspace.ndim == 1 and workspace.is_contiguous():
        workspace = workspace.view(torch.float8_e4m3fn)
    else:
        raise ValueError("workspace must have one dimension, and no gaps")
    options = sm_count, batch_invariant, check_values
    _native.layer(x, w13, w13_scales, w2, w2_scales, ids, weights, out, workspace, *options)


define_operator(
    "layer",
    "Tensor x, Tensor w13, Tensor w13_scales, Tensor w2, Tensor w2_scales, Tensor? topk_ids, "
    "Tensor? topk_weights, Tensor(a!) out, Tensor(b!)? workspace, int sm_count, "
    "bool batch_invariant, bool check_values",
    ["out", "workspace"],
    _run,
)


def _split(weights: Weights, name: str) -> Weights:
    if not isinstance(weights, (tuple, list)) or len(weights) != 2:
        raise TypeError(f"{name} must be a pair: the FP8 values, and their block scales")
    values, scales = weights
    require_tensor(values, name)
    require_tensor(scales, f"{name}'s scales")
    return values, scales if scales.dtype == torch.float32 else widened(scales)


def _layer(
    x: Tensor,
    w13: Weights,
    w2: Weights,
    routes: tuple[Tensor, Tensor] | tuple[None, None],
    out: Tensor | None,
    workspace: Tensor | None,
    options: tuple[int, bool, bool],
) -> Tensor:
    require_tensor(x, "x")
    if workspace is not None:
        require_tensor(workspace, "workspace")
    tensors = x, *_split(w13, "w13"), *_split(w2, "w2"), *routes
    if out is None:
        out = x.new_empty(size=x.shape)
    warn_of_gradients(*tensors)
    call: Callable[..., None] = operators.layer if is_traced(out) else _run
    call(*tensors, out, workspace, *options)
    return out


def experts(
    x: Tensor,
    w13: Weights,
    w2: Weights,
    topk_ids: Tensor,
    topk_weights: Tensor,
    out: Tensor | None = None,
    *,
    workspace: Tensor | None = None,
    sm_count: int = 0,
    batch_invariant: bool = False,
    check_values: bool = False,
) -> Tensor:
    """Sends each token through its experts, and returns the weighted sum, in BF16 [T, H].

    An expert computes `(silu(x @ gate.T) * (x @ up.T)) @ down.T`. H and I are multiples of 128.

    Args:
        x: The tokens, in BF16 [T, H].
        w13: E4M3 [E, 2I, H] and its block scales: each expert's gate rows, and then its up rows.
        w2: E4M3 [E, H, I] and its block scales.
        topk_ids: Each token's experts, in int32 or int64 [T, top]. -1 is one that is elsewhere.
        topk_weights: The weight of each, [T, top]. BF16 and FP16 are converted to FP32 first.
        out: Where to write the result. By default, a new tensor.
        workspace: At least `workspace_bytes` bytes. By default, PyTorch's allocator lends them.
        sm_count: The SMs that the two GEMMs may occupy. 0 means all.
        batch_invariant: Gives a token's result the same bits whatever the other tokens are.
        check_values: Raises ValueError for any other id that names no expert, as a call on the CPU
            always does. That waits for the stream. Without it, a card treats such an id as -1.
    """
    require_tensor(topk_ids, "topk_ids")
    require_tensor(topk_weights, "topk_weights")
    if topk_weights.dtype in (torch.bfloat16, torch.float16):
        topk_weights = topk_weights.float()
    options = sm_count, batch_invariant, check_values
    return _layer(x, w13, w2, (topk_ids, topk_weights), out, workspace, options)


def gated_mlp(
    x: Tensor,
    w13: Weights,
    w2: Weights,
    out: Tensor | None = None,
    *,
    workspace: Tensor | None = None,
    sm_count: int = 0,
    batch_invariant: bool = False,
) -> Tensor:
    """As `experts`, for one expert that all tokens go through: w13 is [2I, H], and w2 [H, I]."""
    return _layer(x, w13, w2, (None, None), out, workspace, (sm_count, batch_invariant, False))

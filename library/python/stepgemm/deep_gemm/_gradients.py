"""d = c + a @ b.T by the weight gradient, which can only add to d.

So d is filled first, and every launch is checked before that. It is one operator, because a
compiler would drop a check that nothing depends on.
"""

from collections.abc import Sequence

from torch import Tensor

from .._native import check_weight_gradient, require_apart, weight_gradient
from .._operators import define_operator, is_traced, operators, require_alike, warn_of_gradients
from .._quantizers import BLOCK, ceil_div
from . import _settings
from ._operands import Fp8


def require_addend(c: Tensor | None, d: Tensor) -> None:
    """c is either all of d, or none of it."""
    if c is None or c is d:
        return
    require_alike(c, "c", d, "d")
    warn_of_gradients(c)
    if not is_traced(d) and (c.data_ptr(), c.stride()) != (d.data_ptr(), d.stride()):
        require_apart(d, "d", c, "a part of c")


def start_from(c: Tensor | None, d: Tensor) -> None:
    if c is None:
        d.zero_()
    elif c is not d:
        d.copy_(c.detach())


def _k_groups(values: Tensor, scales: Tensor, name: str, rows: int, ks: Sequence[int]) -> list[Fp8]:
    """Each group's matrix [rows, k] and its scales, as views."""
    blocks = [ceil_div(k, BLOCK) for k in ks]
    if values.numel() != rows * sum(ks) or not values.is_contiguous():
        raise ValueError(f"{name} must be {rows} x {sum(ks)} values without gaps")
    if scales.shape != (rows, sum(blocks)):
        shapes = f"{[rows, sum(blocks)]}, not {list(scales.shape)}"
        raise ValueError(f"{name}'s scales must have the shape {shapes}")
    matrices = values.view(-1).split_with_sizes([rows * k for k in ks])
    columns = scales.split_with_sizes(blocks, dim=1)
    return [
        (matrix.view(rows, k), its_scales)
        for matrix, its_scales, k in zip(matrices, columns, ks, strict=True)
    ]


def _products(
    a: Fp8, b: Fp8, d: Tensor, ks: Sequence[int]
) -> list[tuple[Tensor, Tensor, Tensor, Tensor, Tensor]]:
    """Those of the groups that are not empty. The library will see only one group at a time."""
    _, m, n = d.shape
    groups = zip(_k_groups(*a, "a", m, ks), _k_groups(*b, "b", n, ks), d, ks, strict=True)
    require_apart(d[:1], "the first group of d", d[1:], "another")
    for name, (values, scales) in (("a", a), ("b", b)):
        require_apart(d, "d", values.view(-1), name)
        require_apart(d, "d", scales, f"{name}'s scales")
    return [(*a, *b, sums) for a, b, sums, k in groups if m * n * k > 0]


def _gradient(
    a: Tensor,
    a_scales: Tensor,
    b: Tensor,
    b_scales: Tensor,
    d: Tensor,
    c: Tensor | None,
    c_is_d: bool,
    ks: Sequence[int] | None,
    sm_count: int,
    compiled_dims: str | None,
) -> None:
    products = [(a, a_scales, b, b_scales, d)]
    if ks is not None:
        products = _products((a, a_scales), (b, b_scales), d, ks)
    options = None, None, sm_count, compiled_dims, False
    if ks is not None or not c_is_d:
        for product in products:
            check_weight_gradient(*product, *options)
    start_from(d if c_is_d else c, d)
    for product in products:
        weight_gradient(*product, *options)


define_operator(
    "deep_gemm_gradient",
    "Tensor a, Tensor a_scales, Tensor b, Tensor b_scales, Tensor(a!) d, Tensor? c, bool c_is_d, "
    "SymInt[]? ks, int sm_count, str? compiled_dims",
    ["d"],
    _gradient,
)


def gradient(
    a: Fp8, b: Fp8, d: Tensor, c: Tensor | None, ks: Sequence[int] | None, compiled_dims: str
) -> None:
    """With `ks`, a and b are the groups' matrices one after the other, and d is [G, M, N]."""
    call = operators.deep_gemm_gradient if is_traced(d) else _gradient
    warn_of_gradients(a[1], b[1])
    dims = _settings.compiled(compiled_dims)
    call(*a, *b, d, None if c is d else c, c is d, ks, _settings.sm_count, dims)

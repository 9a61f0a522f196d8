import enum
from collections.abc import Sequence
from typing import TypeAlias

from torch import Tensor

# A, its scales, B, its scales, D, the tensor that describes the groups, the bias, sm_count,
# compiled_dims and batch_invariant. The calls with groups end with check_values, and the
# contiguous ones with zero_padding after that.
_Common: TypeAlias = tuple[
    Tensor,
    Tensor | None,
    Tensor,
    Tensor | None,
    Tensor,
    Tensor | None,
    Tensor | None,
    int,
    str | None,
    bool,
]

def gemm(*common: *_Common) -> None: ...
def batched_gemm(*common: *_Common) -> None: ...
def contiguous_gemm(*common_and_alignment: *tuple[*_Common, int, bool, bool]) -> None: ...
def prefix_sum_gemm(*common_and_rows: *tuple[*_Common, int, int, bool, bool]) -> None: ...
def masked_gemm(*common_and_expected_rows: *tuple[*_Common, int, bool]) -> None: ...
def weight_gradient(*common: *_Common) -> None: ...
def check_weight_gradient(*common: *_Common) -> None: ...
def grouped_weight_gradient(*common_and_check: *tuple[*_Common, bool]) -> None: ...
def quantize_tokens(x: Tensor, values: Tensor, scales: Tensor, power_of_two: bool, /) -> None: ...
def quantize_blocks(x: Tensor, values: Tensor, scales: Tensor, power_of_two: bool, /) -> None: ...
def quantize_channels(x: Tensor, values: Tensor, scales: Tensor, power_of_two: bool, /) -> None: ...
def quantize_rows(x: Tensor, values: Tensor, scales: Tensor, power_of_two: bool, /) -> None: ...
def quantize_tensor(x: Tensor, scale: Tensor, values: Tensor, /) -> None: ...
def transpose_scales(scales: Tensor, out: Tensor, /) -> None: ...

PACKED_WORKSPACE_BYTES: int

def packed_weight_gradient(
    a: Tensor,
    a_scales: Tensor,
    b: Tensor,
    b_scales: Tensor,
    out: Tensor,
    group_ks: Tensor,
    workspace: Tensor,
    sm_count: int,
    compiled_dims: str | None,
    /,
) -> None: ...
def layer(
    x: Tensor,
    w13: Tensor,
    w13_scales: Tensor,
    w2: Tensor,
    w2_scales: Tensor,
    topk_ids: Tensor | None,
    topk_weights: Tensor | None,
    out: Tensor,
    workspace: Tensor,
    sm_count: int,
    batch_invariant: bool,
    check_values: bool,
    /,
) -> None: ...
def workspace_bytes(
    tokens: int, hidden: int, intermediate: int, experts: int, top: int, /
) -> int: ...
def require_apart(out: Tensor, out_name: str, other: Tensor, other_name: str, /) -> None: ...
def try_usual_gemm(
    a: Tensor,
    a_scales: Tensor,
    b: Tensor,
    b_scales: Tensor,
    out: Tensor,
    sm_count: int,
    compiled_dims: str | None,
    batch_invariant: bool,
    /,
) -> bool: ...

class Operation(enum.Enum):
    gemm = ...
    batched_gemm = ...
    contiguous_gemm = ...
    masked_gemm = ...
    weight_gradient = ...
    grouped_weight_gradient = ...
    prefix_sum_gemm = ...

class Scaling(enum.Enum):
    blocks = ...
    tensor = ...
    rows = ...

def warm_up(
    problems: Sequence[tuple[int, int, int, Operation, int, int, str, str]],
    emulator: bool,
    card: int | None,
    card_sms: int | None,
    sm_count: int,
    compiled_dims: str | None,
    alignment: int,
    bias_dtype: str | None,
    batch_invariant: bool,
    variant: tuple[Scaling, Scaling, bool, bool, bool],
) -> int: ...
def version() -> str: ...

_Extent: TypeAlias = Sequence[int]
# Its address, its size, whether it is writable, its name, and each stride with its used part.
_Buffer: TypeAlias = tuple[int, int, bool, str, Sequence[tuple[int, int]]]

class PtxKernel:
    def __init__(
        self, ptx: bytes, file_name: str, name: str, library_folders: Sequence[str], /
    ) -> None: ...
    def parameters(self) -> list[tuple[str, int]]: ...
    def launch(
        self,
        grid: _Extent,
        cluster: _Extent,
        block: _Extent,
        shared_bytes: int,
        cooperative: bool,
        has_copies: bool,
        arguments: Sequence[bytes],
        buffers: Sequence[_Buffer],
        schedule: int,
        sm_count: int,
        patience: float,
        /,
    ) -> None: ...

def tensor_map(
    address: int,
    element: int,
    sizes: Sequence[int],
    strides: Sequence[int],
    box: Sequence[int],
    swizzle: int,
    fills_nan: bool,
    /,
) -> bytes: ...

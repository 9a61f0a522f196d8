"""FP8 and BF16 matrix multiplication for NVIDIA Hopper, on PyTorch's tensors.

A call on CUDA tensors adds a kernel to the current stream. On CPU tensors, the emulator runs the
same kernel. `stepgemm.nn` has a linear layer, `stepgemm.deep_gemm` offers the calls under
DeepGEMM's names, and `stepgemm.emulator` runs kernels of your own, from PTX or Triton.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

__all__ = [
    "LostGradientWarning",
    "Operand",
    "Problem",
    "batched_gemm",
    "contiguous_gemm",
    "deep_gemm",
    "emulator",
    "experts",
    "gated_mlp",
    "gemm",
    "grouped_weight_gradient",
    "masked_gemm",
    "nn",
    "prefix_sum_gemm",
    "quantize_blocks",
    "quantize_channels",
    "quantize_rows",
    "quantize_tensor",
    "quantize_tokens",
    "transpose_scales",
    "warm_up",
    "weight_gradient",
    "workspace_bytes",
]

# This comes first, so that the library shares the CUDA libraries that PyTorch has chosen.
if TYPE_CHECKING or find_spec("torch") is not None:
    from . import deep_gemm, nn
    from ._gemms import (
        Operand,
        batched_gemm,
        contiguous_gemm,
        gemm,
        grouped_weight_gradient,
        masked_gemm,
        prefix_sum_gemm,
        weight_gradient,
    )
    from ._layers import experts, gated_mlp, workspace_bytes
    from ._operators import LostGradientWarning
    from ._quantizers import (
        quantize_blocks,
        quantize_channels,
        quantize_rows,
        quantize_tensor,
        quantize_tokens,
        transpose_scales,
    )
else:

    def __getattr__(name: str) -> object:
        if name in __all__ and name != "emulator":  # which the import below first looks for
            raise ImportError(f"stepgemm.{name} needs PyTorch, which is not installed")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


from . import _native, emulator
from ._warm_up import Problem, warm_up

__version__ = _native.version()

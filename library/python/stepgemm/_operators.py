"""The binding's calls as the operators `torch.ops.stepgemm.*`, which PyTorch can trace.

Each writes into tensors that it is given and returns nothing, so a tracer needs to know only which
tensors those are. The public functions allocate them, in code that is traced like any other.
"""

import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch._C import _is_tracing as is_jit_tracing
from torch.compiler import is_compiling, is_dynamo_compiling
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from . import _native

_GEMM = (
    "Tensor a, Tensor? a_scales, Tensor b, Tensor? b_scales, Tensor(a!) out, Tensor? groups, "
    "Tensor? bias, int sm_count, str? compiled_dims, bool batch_invariant"
)
_CHECK = "bool check_values=False"  # with a default, so that saved programs without it still load
_PADDING = "bool zero_padding=False"
_QUANTIZER = "Tensor x, Tensor(a!) quantized, Tensor(b!) scales, bool power_of_two"

operators = SimpleNamespace()


def define_operator(
    name: str, parameters: str, written: list[str], function: Callable[..., None] | None = None
) -> None:
    """By default, `function` is the binding's of that name."""
    call = function or getattr(_native, name)
    operator = torch.library.custom_op(
        f"stepgemm::{name}",
        lambda *arguments: call(*arguments),
        schema=f"({parameters}) -> ()",
        mutates_args=written,
        # Or the compiler might pass token scales row-major.
        tags=(torch.Tag.needs_exact_strides,),
    )
    operator.register_fake(lambda *arguments: None)
    packet = getattr(torch.ops.stepgemm, name)
    places = [i for i, parameter in enumerate(parameters.split(",")) if "!" in parameter]

    def record(*arguments: Any) -> None:
        # To TorchScript, a tensor that the traced function has captured is a constant, and a write
        # into one is dead code. A copy onto itself costs nothing, and makes it a result.
        if not is_compiling() and is_jit_tracing():
            for i in places:
                if arguments[i] is not None:
                    arguments[i].copy_(arguments[i])
        packet(*arguments)

    setattr(operators, name, record)


define_operator("gemm", _GEMM, ["out"])
define_operator("batched_gemm", _GEMM, ["out"])
define_operator("contiguous_gemm", f"{_GEMM}, int alignment, {_CHECK}, {_PADDING}", ["out"])
define_operator(
    "prefix_sum_gemm",
    f"{_GEMM}, int alignment, SymInt expected_rows, {_CHECK}, {_PADDING}",
    ["out"],
)
define_operator("masked_gemm", f"{_GEMM}, SymInt expected_rows, {_CHECK}", ["out"])
define_operator("weight_gradient", _GEMM, ["out"])
define_operator("grouped_weight_gradient", f"{_GEMM}, {_CHECK}", ["out"])
define_operator("quantize_tokens", _QUANTIZER, ["quantized", "scales"])
define_operator("quantize_blocks", _QUANTIZER, ["quantized", "scales"])
define_operator("quantize_channels", _QUANTIZER, ["quantized", "scales"])
define_operator("quantize_rows", _QUANTIZER, ["quantized", "scales"])
define_operator("quantize_tensor", "Tensor x, Tensor scale, Tensor(a!) quantized", ["quantized"])


def is_traced(out: Tensor) -> bool:
    """Whether something records what the dispatcher does, and would miss a call of the binding.

    `make_fx` is a dispatch mode. Tensors that stand for something else are subclasses of Tensor.
    """
    if is_compiling() or is_in_torch_dispatch_mode() or is_jit_tracing():
        return True
    return type(out) is not Tensor and isinstance(out, Tensor)


class LostGradientWarning(UserWarning):
    """An input requires a gradient, and none will reach it through this call."""


def _warn(*_: object) -> None:
    warnings.warn(
        "this stepgemm call has no derivative, so no gradient will reach its inputs. Train with "
        "stepgemm.nn.Linear, or else detach the inputs or call it under torch.no_grad()",
        LostGradientWarning,
        stacklevel=5,
    )


def warn_of_gradients(*inputs: object) -> None:
    """FP8 values do not count: as a model's parameters they require a gradient only by default."""
    if not torch.is_grad_enabled():
        return
    for each in inputs:
        if isinstance(each, Tensor) and each.requires_grad and each.dtype != torch.float8_e4m3fn:
            if is_dynamo_compiling():
                torch._dynamo.comptime.comptime(_warn)  # a warning would end the graph
            else:
                _warn()
            return


def calls_for(out: Tensor, *inputs: object) -> Any:
    """The binding itself where it can be, since the dispatcher costs more than a whole launch."""
    warn_of_gradients(*inputs)
    return operators if is_traced(out) else _native


def require_tensor(value: object, name: str) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(value).__name__}")


def require_alike(value: Tensor, name: str, model: Tensor, model_name: str) -> None:
    """Comes before a copy or a sum in PyTorch, which would broadcast and convert in silence."""
    require_tensor(value, name)
    if (value.shape, value.dtype, value.device) != (model.shape, model.dtype, model.device):
        raise ValueError(f"{name} must have the shape, dtype and device of {model_name}")

"""A linear layer that multiplies in FP8, and a way to give a whole model such layers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Self, cast

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ._gemms import gemm, weight_gradient
from ._quantizers import ROW_ALIGNMENT, quantize_blocks, quantize_channels, quantize_tokens

__all__ = ["Conversion", "Linear", "convert"]

_DTYPES = (torch.bfloat16, torch.float16, torch.float32)


def _forward(
    x: Tensor, weight: tuple[Tensor, Tensor], bias: Tensor | None, dtype: torch.dtype
) -> Tensor:
    if bias is not None and bias.dtype != dtype:
        bias = bias.float()
    return gemm(quantize_tokens(x), weight, bias=bias, out_dtype=dtype)


class _Product(torch.autograd.Function):
    """`weight` has 16 or 32 bits, or else it is FP8 and comes with `scales`."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        scales: Tensor | None,
        bias: Tensor | None,
        dtype: torch.dtype,
    ) -> Tensor:
        quantized = quantize_blocks(weight) if scales is None else (weight, scales)
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, *quantized)
        ctx.x_dtype = x.dtype
        return _forward(x, quantized, bias, dtype)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, values, scales = ctx.saved_tensors
        needs_x, needs_weight, _, needs_bias, _ = ctx.needs_input_grad
        dx = dw = db = None
        if needs_x:
            # Blocks are square, so the transpose has the same values and scales.
            transposed = values.T.contiguous(), scales.T.contiguous()
            dx = gemm(quantize_tokens(dy), transposed, out_dtype=ctx.x_dtype)
        if needs_weight:
            dw = weight_gradient(quantize_channels(dy), quantize_channels(x))
        if needs_bias:
            db = dy.sum(0, dtype=torch.float32)
        return dx, dw, None, db, None  # autograd rounds each to its parameter's dtype


def _unfit_shape(in_features: int, out_features: int) -> str | None:
    """Each of the two is the K of one of the three products."""
    if all(size > 0 and size % ROW_ALIGNMENT == 0 for size in (in_features, out_features)):
        return None
    return f"{in_features} inputs and {out_features} outputs are not both multiples of 16"


class Linear(torch.nn.Linear):
    """A `torch.nn.Linear` whose products are in FP8 with block scales, in the backward pass too.

    It has the same parameters, and quantizes its weight anew in every call. For inference,
    `freeze` does that once.
    """

    weight_scale_inv: Tensor  # only once it is frozen. Checkpoints have named it so

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        if reason := _unfit_shape(in_features, out_features):
            raise ValueError(f"stepgemm.nn.Linear: {reason}")
        super().__init__(in_features, out_features, bias, device, dtype)

    @property
    def is_frozen(self) -> bool:
        return self.weight.dtype == torch.float8_e4m3fn

    def freeze(self) -> Self:
        """Replaces the weight by its FP8 values, for good. They get no gradient."""
        if not self.is_frozen:
            values, scales = quantize_blocks(self.weight.detach())
            self.weight = torch.nn.Parameter(values, requires_grad=False)
            self.register_buffer("weight_scale_inv", scales)
        return self

    def forward(self, input: Tensor) -> Tensor:
        if input.shape[-1:] != (self.in_features,):
            shape = list(input.shape)
            raise ValueError(f"the input must be [..., {self.in_features}], but is {shape}")
        kind = input.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else input.dtype
        scales = self.weight_scale_inv if self.is_frozen else None
        x = input.reshape(-1, self.in_features)
        if torch.is_grad_enabled():
            y: Tensor = _Product.apply(x, self.weight, scales, self.bias, dtype)  # type: ignore[no-untyped-call]
        else:
            weight = quantize_blocks(self.weight) if scales is None else (self.weight, scales)
            y = _forward(x, weight, self.bias, dtype)
        return y.view(*input.shape[:-1], self.out_features)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, FP8{', frozen' if self.is_frozen else ''}"

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """`to(dtype)` and `half()` pass over integers, as they must over a frozen weight."""
        kept = {id(self.weight), id(self.weight_scale_inv)} if self.is_frozen else set()

        def moved(tensor: Tensor) -> Tensor:
            if id(tensor) not in kept:
                return fn(tensor)
            return fn(tensor.view(torch.uint8)).view(tensor.dtype)

        return cast(Self, super()._apply(moved, recurse))  # type: ignore[no-untyped-call]

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """PyTorch would cast between FP8 and the other dtypes, and know nothing of the scales."""
        weight = state.get(f"{prefix}weight")
        if weight is not None and (weight.dtype == torch.float8_e4m3fn) != self.is_frozen:
            order = "load it before the layer is" if self.is_frozen else "the layer must first be"
            raise ValueError(f"{prefix}weight is {weight.dtype}, so {order} frozen")
        super()._load_from_state_dict(state, prefix, *rest)


@dataclass
class Conversion:
    """What `convert` did, by the layers' names. Printed, it is a short report."""

    converted: list[str] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)  # with the reason

    def __str__(self) -> str:
        lines = [f"{len(self.converted)} layers multiply in FP8."]
        lines += [f"Left alone: {name}: {why}" for name, why in self.left_alone.items()]
        return "\n".join(lines)


def _has_matrix(module: torch.nn.Module) -> bool:
    if isinstance(module, torch.nn.Linear):
        return True
    is_table = isinstance(module, (torch.nn.Embedding, torch.nn.EmbeddingBag))
    return not is_table and any(each.ndim > 1 for each in module.parameters(recurse=False))


def _obstacle(name: str, module: torch.nn.Module, skip: list[str], frozen: bool) -> str | None:
    for pattern in skip:
        if fnmatchcase(name, pattern) or fnmatchcase(name, f"*.{pattern}"):
            return f"`skip` has {pattern!r}"
    if type(module) is not torch.nn.Linear and type(module) is not Linear:
        return f"it is a {type(module).__name__}, and not a plain torch.nn.Linear"
    if "forward" in vars(module):
        return "something has replaced its forward method"
    if isinstance(module, Linear) and module.is_frozen:
        return None
    weight = module.weight
    if type(weight) is not torch.nn.Parameter:
        return f"its weight is a {type(weight).__name__}, and not a plain parameter"
    if weight.dtype not in _DTYPES:
        return f"its weight is {weight.dtype}"
    if frozen and weight.is_meta:
        return "its weight has no values yet"
    return _unfit_shape(module.in_features, module.out_features)


def convert(
    model: torch.nn.Module, *, frozen: bool = False, skip: Iterable[str] | str = ("lm_head",)
) -> Conversion:
    """Turns the model's `torch.nn.Linear` layers into `Linear`, in place.

    They stay the same objects, with their parameters and hooks, so an optimizer goes on working.

    Args:
        frozen: Freezes each layer, for inference. Its weight then takes half the memory of BF16.
        skip: The layers to leave alone: their names or the ends of those, which may hold a `*`.
    """
    patterns = [skip] if isinstance(skip, str) else list(skip)
    done = Conversion()
    for name, module in model.named_modules():
        if not _has_matrix(module):
            continue
        if reason := _obstacle(name, module, patterns, frozen):
            done.left_alone[name] = reason
            continue
        module.__class__ = Linear
        if frozen:
            cast(Linear, module).freeze()
        done.converted.append(name)
    return done

"""Work of the sizes of Llama-3-8B, in FP8 and as PyTorch alone does it. The weights are random."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import stepgemm
import torch
from torch import Tensor
from torch.nn import Linear, RMSNorm, functional

# Ours first. Both return the same, but for their roundings.
Pair = dict[str, Callable[[], Tensor]]


@dataclass(frozen=True)
class Sizes:
    hidden: int = 4096
    inner: int = 14336
    head: int = 128
    kv_heads: int = 8
    layers: int = 4  # of the model's 32: enough that no weight stays in L2

    def weights(self) -> dict[str, tuple[int, int]]:
        """N and K of a layer's four GEMMs."""
        return {
            "qkv": (self.hidden + 2 * self.kv_heads * self.head, self.hidden),
            "output": (self.hidden, self.hidden),
            "gate_up": (2 * self.inner, self.hidden),
            "down": (self.hidden, self.inner),
        }


class Layer(torch.nn.Module):
    """A decoder's layer, without the rotary embedding. It attends to a cache if it is given one."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.norms = torch.nn.ModuleList(RMSNorm(sizes.hidden) for _ in range(2))
        self.linears = torch.nn.ModuleDict(
            {name: Linear(k, n, bias=False) for name, (n, k) in sizes.weights().items()}
        )

    def forward(self, x: Tensor, cache: Tensor | None) -> Tensor:
        sizes, linears = self.sizes, self.linears
        heads = linears["qkv"](self.norms[0](x)).unflatten(-1, (-1, sizes.head)).transpose(1, 2)
        q, k, v = heads.tensor_split([-2 * sizes.kv_heads, -sizes.kv_heads], dim=1)
        if cache is not None:
            cache[0, :, :, -1:], cache[1, :, :, -1:] = k, v
            k, v = cache
        attended = functional.scaled_dot_product_attention(
            q, k, v, is_causal=cache is None, enable_gqa=True
        )
        x = x + linears["output"](attended.transpose(1, 2).flatten(2))
        gate, up = linears["gate_up"](self.norms[1](x)).chunk(2, dim=-1)
        result: Tensor = x + linears["down"](functional.silu(gate) * up)
        return result


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.bfloat16)


def transformer(sizes: Sizes, batch: int, tokens: int, decodes: bool) -> Pair:
    """Reads a prompt of so many tokens, or else decodes the last of them."""
    plain = torch.nn.ModuleList(Layer(sizes) for _ in range(sizes.layers)).bfloat16()
    converted = copy.deepcopy(plain)
    stepgemm.nn.convert(converted, frozen=True)
    first = normal(batch, 1 if decodes else tokens, sizes.hidden)
    cache_shape = 2, batch, sizes.kv_heads, tokens, sizes.head
    caches = [normal(*cache_shape) if decodes else None for _ in plain]

    @torch.no_grad()
    def run(layers: torch.nn.ModuleList) -> Tensor:
        x = first
        for layer, cache in zip(layers, caches, strict=True):
            x = layer(x, cache)
        return x

    return {"stepgemm": partial(run, converted), "bf16": partial(run, plain)}


def row_scales(m: int, n: int, k: int) -> Pair:
    a, b = stepgemm.quantize_rows(normal(m, k)), stepgemm.quantize_rows(normal(n, k))
    theirs = partial(torch._scaled_mm, a[0], b[0].T, a[1], b[1].T, out_dtype=torch.bfloat16)
    return {"stepgemm": partial(stepgemm.gemm, a, b), "scaled_mm": theirs}


def difference(pair: Pair) -> float:
    """Between the two results, relative to their size."""
    ours, theirs = (call().float() for call in pair.values())
    return float(torch.dist(ours, theirs) / torch.linalg.vector_norm(theirs))

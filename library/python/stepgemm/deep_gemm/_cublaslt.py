"""What DeepGEMM's tests compare with. PyTorch calls cuBLAS for it, and no kernel of ours runs."""

import torch
from torch import Tensor

from ._gradients import require_addend


def cublaslt_gemm_nt(a: Tensor, b: Tensor, d: Tensor, c: Tensor | None = None) -> None:
    """d = c + a @ b.T, without any scales."""
    if d.shape != (len(a), len(b)):
        raise ValueError(f"d must have the shape {[len(a), len(b)]}, not {list(d.shape)}")
    require_addend(c, d)
    dtype = d.dtype if c is None else torch.float32
    if not a.is_cuda:
        product = a.float() @ b.float().T
    elif a.dtype == torch.float8_e4m3fn:
        one = torch.ones((), device=a.device)
        product = torch._scaled_mm(a, b.T, one, one, out_dtype=dtype)
    else:
        product = a @ b.T if a.dtype == dtype else torch.mm(a, b.T, out_dtype=dtype)
    d.copy_(product if c is None else product.add_(c))

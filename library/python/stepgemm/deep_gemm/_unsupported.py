"""DeepGEMM's names that stepgemm lacks."""

import re
from collections.abc import Callable
from typing import NoReturn

from . import _real

_REASONS = {
    r"k_grouped_fp8_gemm_tn_contiguous": "in FP8, Hopper needs K to be contiguous",
    r".*mqa_logits.*": "it has no attention kernels",
    r".*mega.*|.*SymmBuffer|(fp8_)?einsum|tf32_hc_prenorm_gemm|fp8_gemm_nt_skip_head_mid": (
        "it has no such kernel"
    ),
    r".*fp4.*": "Hopper has no FP4",
    r"batched_sy(rk|mm)": "it has no such kernel",
}
# Engines ask whether these exist, and then use them. So they must not, unless they work.
_PROBED = r".*mqa_logits.*|.*mega.*|(fp8_)?einsum|tf32_hc_prenorm_gemm"
# transformers refuses a DeepGEMM without these, also where it will never call them.
_REQUIRED = {"fp8_fp4_mega_moe", "get_symm_buffer_for_mega_moe", "transform_weights_for_mega_moe"}


class _Absent(AttributeError, NotImplementedError):
    """To `hasattr` the name is missing, and to a caller who did not ask it is not implemented."""


def unsupported(what: str, reason: str) -> NotImplementedError:
    return NotImplementedError(f"{what} is not supported by stepgemm.deep_gemm: {reason}")


def missing(module: str, name: str) -> Callable[..., object]:
    """What a module's `__getattr__` returns: a real DeepGEMM's function, or one that refuses."""
    reason = next((why for names, why in _REASONS.items() if re.fullmatch(names, name)), None)
    if reason is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    real: Callable[..., object] | None = getattr(_real.module(), name, None)
    if real is not None:
        return real
    if re.fullmatch(_PROBED, name) and name not in _REQUIRED:
        raise _Absent(*unsupported(name, reason).args)

    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise unsupported(name, reason)

    return refuse

"""What DeepGEMM sets for the whole process. Only the calls of `stepgemm.deep_gemm` obey it."""

import operator
import os
from typing import Any

import torch

from .._warm_up import DEFAULT_ALIGNMENT
from . import _real

_SMS_WITHOUT_A_CARD = 132
_LEAST_ALIGNMENT = 64

sm_count = 0
alignment = DEFAULT_ALIGNMENT
_ignores_compiled_dims = False
_pdl = False
_tc_util = 100


def _starts_batch_invariant() -> bool:
    value = os.environ.get("STEPGEMM_BATCH_INVARIANT") or "1"
    if value not in ("0", "1"):
        raise ValueError(f"STEPGEMM_BATCH_INVARIANT must be 0 or 1, not {value!r}")
    return value == "1"


batch_invariant = _starts_batch_invariant()


def compiled(dims: str) -> str:
    return "" if _ignores_compiled_dims else dims


def options(compiled_dims: str) -> dict[str, Any]:
    """The keywords for a call of the library."""
    return {
        "sm_count": sm_count,
        "compiled_dims": compiled(compiled_dims),
        "batch_invariant": batch_invariant,
    }


def use_deterministic_algorithms(enabled: bool) -> None:
    """On, a row of d has the same bits whatever M is. Off, K may be split, for speed.

    Either way, the same call gives the same bits in every run.
    """
    global batch_invariant
    batch_invariant = bool(enabled)


def get_deterministic_algorithms() -> bool:
    return batch_invariant


def set_ignore_compile_dims(new_value: bool) -> None:
    """On, no extent is a constant of a kernel: fewer are compiled, and they are slower."""
    global _ignores_compiled_dims
    _ignores_compiled_dims = bool(new_value)


def set_pdl(new_enable_pdl: bool) -> None:
    """Changes nothing in our GEMMs, which always overlap the end of the kernel before them."""
    global _pdl
    _pdl = bool(new_enable_pdl)
    _real.pass_on("set_pdl", _pdl)


def get_pdl() -> bool:
    return _pdl


def set_tc_util(new_tc_util: int) -> None:
    """Changes nothing on Hopper, there or here."""
    global _tc_util
    if not 0 <= new_tc_util <= 100:
        raise ValueError(f"tc_util is a percentage, not {new_tc_util}")
    _tc_util = operator.index(new_tc_util) or 100


def get_tc_util() -> int:
    return _tc_util


def set_block_size_multiple_of(new_value: int | tuple[int, int]) -> None:
    """A hint for DeepGEMM's choice of tile, which our selector does not take."""


def _all_sms() -> int:
    if not torch.cuda.is_available():
        return _SMS_WITHOUT_A_CARD
    return int(torch.cuda.get_device_properties().multi_processor_count)


def set_num_sms(num_sms: int) -> None:
    """Limits the SMs that a GEMM may occupy. 0 lifts the limit."""
    global sm_count
    if not 0 <= num_sms <= _all_sms():
        raise ValueError(f"num_sms must be from 0 to {_all_sms()}, not {num_sms}")
    sm_count = operator.index(num_sms)
    _real.pass_on("set_num_sms", sm_count)


def get_num_sms() -> int:
    return sm_count or _all_sms()


def set_mk_alignment_for_contiguous_layout(new_value: int) -> None:
    """Each contiguous group begins on a multiple of so many rows."""
    global alignment
    if new_value <= 0 or new_value % _LEAST_ALIGNMENT != 0:
        raise ValueError(
            f"the alignment must be a positive multiple of {_LEAST_ALIGNMENT}, not {new_value}"
        )
    alignment = operator.index(new_value)


def get_mk_alignment_for_contiguous_layout() -> int:
    return alignment


def get_theoretical_mk_alignment_for_contiguous_layout(
    expected_m: int | None = None, num_groups: int | None = None
) -> int:
    return DEFAULT_ALIGNMENT

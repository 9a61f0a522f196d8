"""Runs kernels of your own on the emulator, on CPU tensors: any PTX, and Triton's.

A kernel that breaks a rule of the hardware raises RuntimeError, with its source lines, the rule and
a likely fix. What is no PTX, or is not modelled, raises ValueError.
"""

from contextlib import AbstractContextManager

from ._launch import Options as _Options
from ._launch import launch
from ._tensors import TensorMap, tensor_map

__all__ = ["TensorMap", "launch", "tensor_map", "use_for_triton"]


def use_for_triton(
    *,
    schedule: int = _Options.schedule,
    sm_count: int = _Options.sm_count,
    patience: float = _Options.patience,
) -> AbstractContextManager[object]:
    """From now on, Triton compiles for sm_90 and runs its kernels on the emulator.

    In a `with` statement, that lasts to the end of the block. The keywords are those of `launch`.
    """
    options = _Options(schedule, sm_count, patience)
    import triton

    if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 5):
        raise ImportError(f"the emulator needs Triton 3.5 or later, not {triton.__version__}")
    from . import _triton

    return _triton.activate(options)

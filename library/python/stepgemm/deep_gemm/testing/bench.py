"""DeepGEMM's timers. They return seconds, and need a card: the emulator's time means nothing."""

import os
from collections.abc import Callable, Sequence

import torch
from torch.profiler import ProfilerActivity, profile

_FLUSH_BYTES = 256 << 20  # several times the L2
Work = Callable[[], object]


def _flusher() -> Work:
    if not torch.cuda.is_available():
        raise RuntimeError("timing needs a card")
    return torch.empty(_FLUSH_BYTES, dtype=torch.int8, device="cuda").neg_


def bench(
    fn: Work, num_warmups: int = 5, num_tests: int = 10, high_precision: bool = False
) -> float:
    """The mean time of calls in a row. `high_precision` gives the host a head start."""
    flush = _flusher()
    for _ in range(num_warmups):
        fn()
    for _ in range(100 if high_precision else 1):
        flush()
    start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(num_tests):
        fn()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000 / num_tests


def _kernel_seconds(steps: Sequence[Work], trace_path: str | None = None) -> dict[str, float]:
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for step in steps:
            step()
        torch.cuda.synchronize()
    if trace_path is not None:
        profiler.export_chrome_trace(trace_path)
    events = profiler.key_averages()
    return {each.key: each.self_device_time_total / 1e6 for each in events}


def times_by_name(kernels: dict[str, float], names: Sequence[str]) -> tuple[float, ...]:
    """A kernel counts for the first name that is part of its own.

    Callers give the names of DeepGEMM's kernels, and ours have others. So if no name fits any
    kernel, the first gets the time of all.
    """
    owners = {kernel: next((n for n in names if n in kernel), None) for kernel in kernels}
    totals = dict.fromkeys(names, 0.0)
    for kernel, owner in owners.items():
        if owner is not None or not any(owners.values()):
            totals[owner or names[0]] += kernels[kernel]
    return tuple(totals[name] for name in names)


def bench_kineto(
    fn: Work,
    kernel_names: str | tuple[str, ...],
    num_tests: int = 30,
    suppress_kineto_output: bool = False,
    trace_path: str | None = None,
    flush_l2: bool = True,
    with_multiple_kernels: bool = False,
    barrier: Work | None = None,
) -> float | tuple[float, ...]:
    """The time that one call spends in the named kernels: a number, or a tuple for a tuple."""
    names = (kernel_names,) if isinstance(kernel_names, str) else kernel_names
    if os.environ.get("DG_USE_NVIDIA_TOOLS", "0") != "0":
        times = (1.0,) * len(names)  # DeepGEMM's switch for when another profiler is attached
    else:
        flush = _flusher()
        before = [step for step in (flush if flush_l2 else None, barrier) if step is not None]
        fn()
        others = _kernel_seconds(before)
        kernels = _kernel_seconds([*before, fn] * num_tests, trace_path)
        own = {name: time / num_tests for name, time in kernels.items() if name not in others}
        times = times_by_name(own, names)
    return times[0] if isinstance(kernel_names, str) else times

"""Stands in for Triton's CUDA driver: its compiler makes the PTX, and the emulator runs that."""

import atexit
import copy
import ctypes
import dataclasses
import gc
import math
import re
import struct
import subprocess
import tempfile
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST, ty_to_cpp
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner, _allocation, driver
from triton.runtime.cache import get_cache_manager
from triton.runtime.errors import OutOfResources, PTXASError

from .. import _native
from ._launch import Options, run
from ._tensors import SWIZZLES, encode, view_of

# Triton keeps its compiled kernels by device, and no card has this number.
DEVICE = -1
WARP_LANES = 32
MOST_THREADS = 1024
SM_REGISTERS = 65536
REGISTER_STEP = 8
REGISTER_BYTES = 4
MOST_SHARED_BYTES = 227 * 1024
TF32_ELEMENT = 11  # of CUtensorMapDataType

# Triton's launcher lets a float overflow, and cuts a BF16 off without rounding.
FLOATS: dict[str, Callable[[float], bytes]] = {
    "fp16": lambda value: struct.pack("<e", value),
    "bf16": lambda value: bytes(ctypes.c_float(value))[2:],
    "fp32": lambda value: bytes(ctypes.c_float(value)),
    "fp64": lambda value: bytes(ctypes.c_double(value)),
}

# The rules give their fixes in CUDA's words.
ADVICE = {
    "global access out of bounds": "check this line's mask, and the strides that it uses.",
    "race in global memory": "programs meet only through tl.atomic_add and its like. Within one,\n"
    "  a tl.debug_barrier() orders a store and a load.",
}

Named = tuple[str, Any]

_stream = threading.Lock()  # As on a card, the launches of all threads take turns.


def _unwrapped(tensor: Any) -> Any:
    """triton.reinterpret gives a tensor another type."""
    return tensor.base if isinstance(tensor, triton.TensorWrapper) else tensor


def _descriptor_arguments(name: str, descriptor: Any, layout: dict[str, Any]) -> Iterator[Named]:
    if layout.get("is_im2col") or layout["fp4_padded"]:
        raise ValueError(f"the emulator does not model im2col or FP4 descriptors, such as {name}")
    rounds = getattr(descriptor, "round_f32_to_tf32", False)
    view = view_of(_unwrapped(descriptor.base), name)
    strides = tuple(stride * layout["elem_size"] for stride in descriptor.strides)
    described = dataclasses.replace(view, shape=tuple(descriptor.shape), strides=strides)
    encoded = encode(
        described,
        TF32_ELEMENT if rounds else TMA_DTYPE_DEVICE_TO_HOST[layout["elem_type"]],
        layout["block_size"],
        SWIZZLES[layout["swizzle"]],
        descriptor.padding == "nan",
    )
    # Whatever the descriptor claims, the kernel may touch only the tensor.
    yield name, dataclasses.replace(encoded, _view=view)
    for number in (*descriptor.shape, *descriptor.strides):
        yield name, number


def _arguments(name: str, kind: Any, value: Any, layouts: Iterator[Any]) -> Iterator[Named]:
    """What Triton's calling convention makes of one argument of the Python function."""
    if isinstance(kind, tuple):
        for i, part in enumerate(kind):
            yield from _arguments(f"{name}[{i}]", part, value[i], layouts)
    elif kind.startswith("tensordesc"):
        yield from _descriptor_arguments(name, value, next(layouts))
    elif kind in FLOATS:
        yield name, FLOATS[kind](value)
    elif kind != "constexpr":
        yield name, _unwrapped(value)


def _pointed_to(arguments: list[Named]) -> Iterator[Named]:
    """The tensors whose addresses are among these integers, or in these tables of integers."""
    import torch

    addresses = [value for _, value in arguments if isinstance(value, int)]
    for _, value in arguments:
        if isinstance(value, torch.Tensor) and value.dtype in (torch.int64, torch.uint64):
            addresses += value.flatten().tolist()
    addresses.sort()
    for tensor in gc.get_objects():
        if issubclass(type(tensor), torch.Tensor):
            with suppress(TypeError, ValueError, RuntimeError):
                begin, size, *_ = view_of(tensor, "").buffer("")
                if bisect_left(addresses, begin) < bisect_left(addresses, begin + size):
                    yield "a tensor that is passed by its address", tensor


def _with_true_lines(ptx: str) -> str:
    """Repairs the .loc directives, by which a fault names its Python lines."""
    # Triton 3.9 counts each line of an instruction's text as another line of the source.
    ptx = re.sub(
        r"(?s)// begin inline asm.*?// end inline asm",
        lambda text: re.sub(r"\t\.loc\t.*", "", text[0]),
        ptx,
    )
    # Triton 3.6 names the callers of an inlined function only in a comment.
    numbers = {Path(path).name: n for n, path in re.findall(r'\.file\s+(\d+) "(.*?)"', ptx)}

    def name_callers(loc: re.Match[str]) -> str:
        callers = reversed(re.findall(r"@\[ (.+?):(\d+):(\d+) ", loc[2]))
        places = [f"{numbers[file]} {y} {x}" for file, y, x in callers if file in numbers]
        inlined = (
            f" .loc {inner}, inlined_at {outer}" for outer, inner in pairwise([*places, loc[1]])
        )
        return f".loc {places[0]}{''.join(inlined)}" if places else loc[0]

    return re.sub(r"\.loc\s+(\d+ \d+ \d+) +//(.*@\[.*)", name_callers, ptx)


@cache
def _load(key: str) -> tuple[_native.PtxKernel, bool]:
    """The kernel in Triton's cache, and whether it makes pointers of integers."""
    folder = Path(get_cache_manager(key).cache_dir)
    path = next(folder.glob("*.ptx"), None)
    if path is None:
        raise RuntimeError(f"Triton has left no PTX in {folder}: unset TRITON_STORE_BINARY_ONLY")
    ptx = _with_true_lines(path.read_text()).encode()
    makes_pointers = any("tt.int_to_ptr" in ir.read_text() for ir in folder.glob("*.ttgir"))
    return _native.PtxKernel(ptx, str(path), "", triton.__path__), makes_pointers


# Triton's kernels outlive the interpreter, and nanobind would report ours as leaks.
atexit.register(_load.cache_clear)


@cache
def _registers_and_spills(cubin: bytes) -> tuple[int, int]:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin)
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = subprocess.check_output(command, text=True)
    registers, stack = map(int, re.findall(r"REG:(\d+) STACK:(\d+)", usage)[0])
    return registers, stack // REGISTER_BYTES


@contextmanager
def _in_turn_and_with_advice() -> Iterator[None]:
    try:
        with _stream:
            yield
    except RuntimeError as fault:
        if advice := ADVICE.get(str(fault).partition(",")[0]):
            fault.args = (f"{fault}\n  In Triton: {advice}",)
        raise


class Launcher:
    """Triton makes one for each compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self.signature = source.signature
        self.metadata = metadata

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        _function: object,
        _packed_metadata: object,
        launch_metadata: object,
        enter_hook: Callable[[object], None] | None,
        exit_hook: Callable[[object], None] | None,
        *values: object,
    ) -> None:
        metadata = self.metadata
        kernel, makes_pointers = _load(metadata.hash)
        grid = x * metadata.num_ctas, y, z
        layouts = iter(metadata.tensordesc_meta or ())
        arguments: list[Named] = []
        for (name, kind), value in zip(self.signature.items(), values, strict=True):
            arguments += _arguments(str(name), kind, value, layouts)
        reachable = list(_pointed_to(arguments)) if makes_pointers else []

        for use, allocator in (
            ("global", _allocation._allocator),
            ("profile", _allocation._profile_allocator),
        ):
            size = math.prod(grid) * getattr(metadata, f"{use}_scratch_size")
            alignment = getattr(metadata, f"{use}_scratch_align")
            scratch = allocator.get()(size, alignment, stream) if size > 0 else None
            arguments.append(("the allocator's scratch memory", scratch))

        if enter_hook is not None:
            enter_hook(launch_metadata)
        if 0 not in grid:
            with _in_turn_and_with_advice():
                run(
                    kernel,
                    grid,
                    metadata.num_warps * WARP_LANES,
                    arguments,
                    shared_bytes=metadata.shared,
                    cluster=metadata.num_ctas,
                    cooperative=metadata.launch_cooperative_grid,
                    reachable=reachable,
                    options=driver.active.options,
                    has_copies=True,
                )
        if exit_hook is not None:
            exit_hook(launch_metadata)


class Driver:
    """What Triton asks of its active driver, and of that driver's `utils`."""

    launcher_cls = Launcher
    map_python_to_cpp_type = staticmethod(ty_to_cpp)

    def __init__(self, options: Options) -> None:
        self.options = options
        self.utils = self

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", 90, WARP_LANES)

    def get_current_device(self) -> int:
        return DEVICE

    def get_current_stream(self, _device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_properties(self, _device: object) -> dict[str, int]:
        return {
            "max_shared_mem": MOST_SHARED_BYTES,
            "max_num_regs": SM_REGISTERS,
            "multiprocessor_count": self.options.sm_count,
            "warpSize": WARP_LANES,
        }

    def load_binary(self, name: str, cubin: bytes, *_: object) -> tuple[None, str, int, int, int]:
        """No module, which a card's driver might be asked to unload, and the most threads last."""
        registers, spills = _registers_and_spills(cubin)
        warp_registers = math.ceil(registers / REGISTER_STEP) * REGISTER_STEP * WARP_LANES
        threads = min(SM_REGISTERS // warp_registers * WARP_LANES, MOST_THREADS)
        return None, name, registers, spills, threads

    def unload_module(self, _module: object) -> None:
        """It is a card's, and stays loaded."""

    def get_benchmarker(self) -> NoReturn:
        raise RuntimeError("the emulator's time says nothing about a card's, so it times no kernel")

    get_device_interface = get_benchmarker


_tune = Autotuner.run


def _run_first_config(tuner: Any, *args: object, **kwargs: object) -> object:
    """Takes the first that fits the card. The tuner's caches, which a card may use, stay empty."""
    single = copy.copy(tuner)
    single.nargs = dict(zip(tuner.arg_names, args, strict=False))
    *others, last = single.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs

    def run_with(config: object) -> object:
        tuner.best_config, single.configs = config, [config]
        return _tune(single, *args, **kwargs)

    for config in others:
        with suppress(OutOfResources, CompileTimeAssertionFailure, PTXASError):
            return run_with(config)
    return run_with(last)


def activate(options: Options) -> ExitStack:
    """Leaving the result, as a context, puts back what was there."""
    if triton.knobs.runtime.interpret:
        raise RuntimeError("with TRITON_INTERPRET set, Triton makes no PTX for the emulator to run")
    undo = ExitStack()
    # Asking for `driver.active` would look for a card.
    undo.callback(driver.set_active, driver._active)
    undo.callback(setattr, Autotuner, "run", Autotuner.run)
    driver.set_active(Driver(options))
    Autotuner.run = _run_first_config
    return undo

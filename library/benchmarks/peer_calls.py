"""The shapes of the suites, and each as two calls on the same operands: ours and DeepGEMM's."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType

import stepgemm
import torch
from torch import Tensor

SHAPES = Path(__file__).resolve().parents[2] / "bench/shapes"
BLOCK = 128
Fp8 = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Case:
    suite: str
    m: int
    n: int
    k: int
    groups: tuple[int, ...] = ()
    expected_rows: int = 0


@dataclass(frozen=True)
class Calls:
    """Each takes the D to write, or to add to."""

    ours: Callable[[Tensor], object]
    theirs: Callable[[Tensor], object]
    d: Tensor
    operand_bytes: int
    # Of D's rows, those that are no padding. None if all are.
    real_rows: Tensor | None = None
    # The same product by cuBLASLt with block scales, where PyTorch offers it.
    cublaslt: Callable[[Tensor], object] | None = None


def read_rows(suite: str) -> Iterator[dict[str, str]]:
    lines = (SHAPES / f"{suite}.csv").read_text(encoding="utf-8").splitlines()
    return csv.DictReader(line for line in lines if not line.startswith("#"))


def read_suite(suite: str) -> Iterator[Case]:
    for row in read_rows(suite):
        groups = tuple(map(int, row.get("groups", "").split()))
        hint = int(row.get("expected_rows", 0))
        yield Case(suite, int(row["m"]), int(row["n"]), int(row["k"]), groups, hint)


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.bfloat16)


def bf16(case: Case, peer: ModuleType) -> Calls:
    a, b = normal(case.m, case.k), normal(case.n, case.k)
    ours, theirs = partial(stepgemm.gemm, a, b), partial(peer.bf16_gemm_nt, a, b)
    return Calls(ours, theirs, a.new_zeros(case.m, case.n), a.nbytes + b.nbytes)


def operands(a: Tensor, b: Tensor) -> tuple[Fp8, Fp8, int]:
    return stepgemm.quantize_tokens(a), stepgemm.quantize_blocks(b), a.numel() + b.numel()


def dense(case: Case, peer: ModuleType) -> Calls:
    a, b, size = operands(normal(case.m, case.k), normal(case.n, case.k))
    d = torch.zeros(case.m, case.n, dtype=torch.bfloat16)
    calls = Calls(partial(stepgemm.gemm, a, b), partial(peer.fp8_gemm_nt, a, b), d, size)
    # cuBLASLt wants each operand's scales to lie in lines of a multiple of 16 bytes.
    if case.m % 4 != 0 or case.k % (4 * BLOCK) != 0 or case.n % BLOCK != 0:
        return calls
    scaled = partial(torch._scaled_mm, a[0], b[0].T, a[1], b[1].T, out_dtype=torch.bfloat16)
    return replace(calls, cublaslt=lambda d: scaled(out=d))


def contiguous(case: Case, peer: ModuleType) -> Calls:
    runs = [[group] * rows + [-1] * (-rows % BLOCK) for group, rows in enumerate(case.groups)]
    row_groups = torch.tensor([group for run in runs for group in run], dtype=torch.int32)
    a, b, size = operands(normal(len(row_groups), case.k), normal(len(runs), case.n, case.k))
    return Calls(
        partial(stepgemm.contiguous_gemm, a, b, row_groups),
        lambda d: peer.m_grouped_fp8_gemm_nt_contiguous(a, b, d, row_groups),
        torch.zeros(len(row_groups), case.n, dtype=torch.bfloat16),
        size,
        row_groups >= 0,
    )


def masked(case: Case, peer: ModuleType) -> Calls:
    counts = torch.tensor(case.groups, dtype=torch.int32)
    groups = len(counts)
    a, b, size = operands(normal(groups, case.m, case.k), normal(groups, case.n, case.k))
    return Calls(
        partial(stepgemm.masked_gemm, a, b, counts, expected_rows=case.expected_rows),
        lambda d: peer.m_grouped_fp8_gemm_nt_masked(a, b, d, counts, case.expected_rows),
        torch.zeros(groups, case.m, case.n, dtype=torch.bfloat16),
        size,
        torch.arange(case.m) < counts[:, None],
    )


def gradient_operands(case: Case, k: int) -> tuple[Fp8, Fp8, int]:
    a, b = (stepgemm.quantize_channels(normal(k, rows)) for rows in (case.m, case.n))
    return a, b, k * (case.m + case.n)


def wgrad(case: Case, peer: ModuleType) -> Calls:
    a, b, size = gradient_operands(case, case.k)
    return Calls(
        partial(stepgemm.weight_gradient, a, b),
        lambda d: peer.fp8_gemm_nt(a, b, d, c=d, recipe=(1, 1, BLOCK)),
        torch.zeros(case.m, case.n),
        size,
    )


def k_grouped(case: Case, peer: ModuleType) -> Calls:
    ks = list(case.groups)
    table = torch.tensor(ks, dtype=torch.int32)
    a, b, size = gradient_operands(case, sum(ks))
    # Our groups lie side by side, and DeepGEMM's one after the other.
    their_a, their_b = (
        (torch.cat([group.flatten() for group in values.split_with_sizes(ks, dim=1)]), scales)
        for values, scales in (a, b)
    )
    return Calls(
        partial(stepgemm.grouped_weight_gradient, a, b, table),
        lambda d: peer.k_grouped_fp8_gemm_nt_contiguous(their_a, their_b, d, ks, table, d),
        torch.zeros(len(ks), case.m, case.n),
        size,
    )


SUITES: dict[str, Callable[[Case, ModuleType], Calls]] = {
    "decode": dense,
    "served": dense,
    "medium": dense,
    "large": dense,
    "masked": masked,
    "contiguous": contiguous,
    "wgrad": wgrad,
    "k_grouped": k_grouped,
    "bf16": bf16,
}


def difference(calls: Calls) -> float:
    """Between our result and DeepGEMM's, relative to their size."""
    ours, theirs = torch.zeros_like(calls.d), torch.zeros_like(calls.d)
    calls.ours(ours)
    calls.theirs(theirs)
    if calls.real_rows is not None:
        ours, theirs = ours[calls.real_rows], theirs[calls.real_rows]
    return float(torch.dist(ours.float(), theirs.float()) / torch.linalg.norm(theirs.float()))

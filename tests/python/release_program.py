"""A program as a user of release 0.1.0 wrote it. Do not bring it up to date.

Its argument is the device. Every value is 2, so every sum over K is 4 K.
"""

import sys

import stepgemm
import torch
from stepgemm import deep_gemm

device = sys.argv[1]
G, M, N, K = 2, 64, 16, 128
SUM = 4 * K


def twos(*shape):
    return torch.full(shape, 2, dtype=torch.bfloat16, device=device)


def integers(*values):
    return torch.tensor(values, dtype=torch.int32, device=device)


def stacked(operand):
    return tuple(torch.stack([part] * G) for part in operand)


def expect(got, wanted):
    assert got.numel() > 0 and bool((got == wanted).all()), (got, wanted)


problem = stepgemm.Problem(M, N, K, "gemm", 1, 0, torch.float8_e4m3fn, "bfloat16")
assert stepgemm.warm_up([problem, (M, N, K)], device=device, sm_count=2, compiled_dims="nk") == 1
assert stepgemm.__version__

a = stepgemm.quantize_tokens(twos(M, K), None, power_of_two=True)
b = stepgemm.quantize_blocks(twos(N, K), power_of_two=True)
expect(stepgemm.transpose_scales(a[1].contiguous()), 1 / 128)
expect(stepgemm.gemm(a, b, sm_count=2, compiled_dims="nk", batch_invariant=False), SUM)
expect(stepgemm.gemm(twos(M, K), twos(N, K), bias=twos(N), out_dtype=torch.float32), SUM + 2)
expect(stepgemm.batched_gemm(stacked(a), stacked(b)), SUM)
expect(stepgemm.contiguous_gemm(a, stacked(b), integers(*[1] * M), None, alignment=64), SUM)
d = twos(G, M, N)
stepgemm.masked_gemm(stacked(a), stacked(b), integers(M, 0), d, expected_rows=M)
expect(d[0], SUM)
expect(d[1], 2)

x = stepgemm.quantize_channels(twos(K, M), power_of_two=True)
y = stepgemm.quantize_channels(twos(K, N), power_of_two=True)
sums = stepgemm.grouped_weight_gradient(x, y, integers(K, 0))
expect(stepgemm.weight_gradient(x, y, sums[0]), 2 * SUM)
expect(sums[1], 0)

d = twos(M, N)
a = deep_gemm.utils.per_token_cast_to_fp8(twos(M, K), True)
deep_gemm.fp8_gemm_nt(a, deep_gemm.utils.per_block_cast_to_fp8(twos(N, K), True), d)
expect(d, SUM)
print("all right")

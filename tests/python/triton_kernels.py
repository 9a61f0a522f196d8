"""Triton kernels as their users write them, with inputs that are the same on every machine.

Nothing here knows of stepgemm. On a Hopper card, this prints the digests that the emulator must
match:

    python3 tests/python/triton_kernels.py > tests/python/triton_digests.json
"""

import hashlib
import json
import math
from functools import partial

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor

# Ragged in every dimension, and with more steps along K than there are stages.
M, N, K = 136, 144, 336
TILE = {"BM": 128, "BN": 128, "BK": 64}
TILES = triton.cdiv(M, TILE["BM"]), triton.cdiv(N, TILE["BN"])


def noise(seed, *shape, dtype=torch.float32):
    """Between -1 and 1, from a hash of each element's index."""
    bits = torch.arange(math.prod(shape)) + (seed << 20)
    for _ in range(3):
        bits = (bits ^ bits >> 15) * 0x2C1B3C6D & 0xFFFFFFFF
    return ((bits >> 8) - 2**23).float().div(2**23).reshape(shape).to(dtype)


def operands(dtype, device):
    """A, B, an FP32 result that shows every bit of the sums, and the exact product."""
    a, b = noise(1, M, K, dtype=dtype), noise(2, N, K, dtype=dtype)
    d = torch.full((M, N), math.nan)
    return a.to(device), b.to(device), d.to(device), a.double() @ b.double().T


@triton.jit
def multiply_tile(a, b, d, row, column, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        total = tl.dot(a.load([row, step * BK]), b.load([column, step * BK]).T, total)
    d.store([row, column], total)


@triton.jit
def tma_kernel(a, b, d, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    multiply_tile(a, b, d, tl.program_id(0) * BM, tl.program_id(1) * BN, k, BM, BN, BK)


def tma_matmul(dtype, device, **options):
    a, b, d, expected = operands(dtype, device)
    rows, columns, depth = TILE.values()
    boxes = [rows, depth], [columns, depth], [rows, columns]
    tma_kernel[TILES](*map(TensorDescriptor.from_tensor, (a, b, d), boxes), K, **TILE, **options)
    return d, expected


@triton.jit
def persistent_kernel(a, b, d, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    a_map = tl.make_tensor_descriptor(a, [m, k], [k, 1], [BM, BK])
    b_map = tl.make_tensor_descriptor(b, [n, k], [k, 1], [BN, BK])
    d_map = tl.make_tensor_descriptor(d, [m, n], [n, 1], [BM, BN])
    across = tl.cdiv(n, BN)
    tiles = tl.cdiv(m, BM) * across
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True):
        multiply_tile(a_map, b_map, d_map, tile // across * BM, tile % across * BN, k, BM, BN, BK)


def persistent_matmul(device):
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=device))
    a, b, d, expected = operands(torch.bfloat16, device)
    persistent_kernel[(2,)](a, b, d, M, N, K, **TILE)
    return d, expected


@triton.jit
def pointer_kernel(a, b, d, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        depth = start + tl.arange(0, BK)
        left = tl.load(a + rows * k + depth[None, :], (rows < m) & (depth[None, :] < k), 0.0)
        right = tl.load(b + columns * k + depth[:, None], (columns < n) & (depth[:, None] < k), 0.0)
        total = tl.dot(left, right, total)
    tl.store(d + rows * n + columns, total, (rows < m) & (columns < n))


def pointer_matmul(dtype, rows, device):
    """A tile of 64 rows takes wgmma, and a lower one mma.sync."""
    a, b, d, expected = operands(dtype, device)
    grid = triton.cdiv(M, rows), triton.cdiv(N, 64)
    pointer_kernel[grid](a, b, d, M, N, K, BM=rows, BN=64, BK=32)
    return d, expected


@triton.jit
def prefix_kernel(x, y, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + columns
    row = tl.load(x + at, columns < n, 0.0)
    tl.store(y + at, tl.cumsum(row) * tl.max(row) + libdevice.sin(tl.sum(row)), columns < n)


def prefix_sums(device):
    x = noise(3, 3, 1000)
    y = torch.full_like(x, math.nan, device=device)
    prefix_kernel[(3,)](x.to(device), y, 1000, BLOCK=1024)
    x = x.double()
    return y, x.cumsum(1) * x.amax(1, keepdim=True) + x.sum(1, keepdim=True).sin()


@triton.jit
def attention_kernel(q, k, v, out, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    tile = lanes[:, None] * BLOCK + lanes[None, :]
    first = tl.program_id(0) * BLOCK
    queries = tl.load(q + first * BLOCK + tile)
    highest = tl.full((BLOCK,), -math.inf, tl.float32)
    weight = tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, first + BLOCK, BLOCK):
        scores = tl.dot(queries, tl.load(k + start * BLOCK + tile).T)
        scores = tl.where(first + lanes[:, None] >= start + lanes[None, :], scores, -math.inf)
        higher = tl.maximum(highest, tl.max(scores, 1))
        shares, decay = tl.exp(scores - higher[:, None]), tl.exp(highest - higher)
        weight = weight * decay + tl.sum(shares, 1)
        values = tl.load(v + start * BLOCK + tile)
        total = tl.dot(shares.to(tl.float16), values, total * decay[:, None])
        highest = higher
    tl.store(out + first * BLOCK + tile, total / weight[:, None])


def attention(device):
    inputs = [noise(seed, 192, 64, dtype=torch.float16) for seed in (4, 5, 6)]
    out = torch.full((192, 64), math.nan, device=device)
    attention_kernel[(3,)](*(x.to(device) for x in inputs), out, BLOCK=64)
    q, k, v = (x.double() for x in inputs)
    return out, (q @ k.T + torch.full((192, 192), -math.inf).triu(1)).softmax(1) @ v


# Each takes a device, and returns its result and what that should be near. Attention is not among
# them, because ex2.approx and div.full do not give the card's last bit.
CASES = {
    "tma_fp16": partial(tma_matmul, torch.float16),
    "tma_fp8": partial(tma_matmul, torch.float8_e4m3fn),
    "tma_two_ctas": partial(tma_matmul, torch.float16, num_ctas=2),
    "tma_persistent_bf16": persistent_matmul,
    "pointers_tf32": partial(pointer_matmul, torch.float32, 64),
    "pointers_low_fp16": partial(pointer_matmul, torch.float16, 32),
    "prefix_sums": prefix_sums,
}


def digest(tensor):
    return hashlib.sha256(tensor.cpu().numpy().tobytes()).hexdigest()[:16]


def record(device, device_name):
    digests = {name: digest(case(device)[0]) for name, case in CASES.items()}
    return {"device": device_name, "triton": triton.__version__, "digests": digests}


if __name__ == "__main__":
    print(json.dumps(record("cuda", torch.cuda.get_device_name()), indent=2))

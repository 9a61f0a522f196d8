"""run --a --b --out, against NumPy."""

import numpy as np
import pytest
from tensor_files import encode, load_d, quantize, save, spread, with_header

M, N, K = 5, 136, 272
FILES = ("--a", "in.safetensors:x", "--b", "in.safetensors:w")
ROW, SQUARE, WHOLE = (1, 128), (128, 128), (N, K)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "in.safetensors"


@pytest.fixture
def x():
    sizes = np.outer(3.0 ** np.arange(M), 4.0 ** (np.arange(K) // 128))
    return np.random.default_rng(1).normal(size=(M, K)) * sizes


@pytest.fixture
def w():
    sizes = np.outer(10.0 ** (np.arange(N) // 128), 0.25 ** (np.arange(K) // 128))
    return np.random.default_rng(2).normal(size=(N, K)) * sizes


def expect_product(stepgemm, step, a, b, files=FILES):
    """Returns what the program wrote on stderr."""
    result = stepgemm("run", step, *files, "--out", "d.safetensors")
    d, product = load_d(stepgemm.folder / "d.safetensors"), a @ b.T
    assert d.shape == product.shape
    # Rounding to BF16, and the tensor cores' truncation. One more quantization is far above this.
    assert np.all(abs(d - product) <= abs(product) * 2**-8 + abs(a) @ abs(b).T * 2**-11)
    return result.stderr


@pytest.mark.parametrize("dtype", ["F32", "F16", "BF16"])
@pytest.mark.parametrize(("step", "a_block", "b_block"), [(1, WHOLE, WHOLE), (7, ROW, SQUARE)])
def test_floats_are_quantized_by_the_recipe(stepgemm, file, x, w, dtype, step, a_block, b_block):
    x, w = encode(x, dtype), encode(w, dtype)
    save(file, {"x": x, "w": w})
    a, b = quantize(x.values(), a_block)[2], quantize(w.values(), b_block)[2]
    expect_product(stepgemm, step, a, b)


def save_fp8(file, x, w, x_block, w_block, scale_dtype="F32"):
    """Its scales are not those that the program would choose. Returns the real values."""
    tensors, real = {}, []
    for name, values, block in (("x", x, x_block), ("w", w, w_block)):
        tensor, scales, _ = quantize(values, block)
        tensor = encode(tensor.values() * 0.7, "F8_E4M3")
        stored = encode(scales, scale_dtype)
        tensors |= {name: tensor, f"{name}_scale_inv": stored}
        real.append(tensor.values() * spread(stored.values(), block, values.shape))
    save(file, tensors)
    return real


@pytest.mark.parametrize(
    ("step", "x_block", "w_block", "scale_dtype"),
    [
        (7, ROW, SQUARE, "F32"),
        (7, ROW, SQUARE, "BF16"),
        (7, SQUARE, SQUARE, "F32"),
        (7, (1, K), WHOLE, "F32"),
        (1, WHOLE, WHOLE, "F32"),
    ],
)
def test_fp8_is_used_as_it_is(stepgemm, file, x, w, step, x_block, w_block, scale_dtype):
    a, b = save_fp8(file, x, w, x_block, w_block, scale_dtype)
    assert "Requantizing" not in expect_product(stepgemm, step, a, b)


def test_a_step_that_cannot_hold_the_scales_says_so(stepgemm, file, x, w):
    a, b = (quantize(real, WHOLE)[2] for real in save_fp8(file, x, w, ROW, SQUARE))
    assert "Requantizing 'w'" in expect_product(stepgemm, 1, a, b)


def test_colons_in_names_and_a_file_with_one_tensor(stepgemm, tmp_path, x, w):
    save(tmp_path / "12:30 run", {"act:0": encode(x), "other": encode(w)})
    save(tmp_path / "only", {"weight": encode(w)})
    files = ("--a", "12:30 run:act:0", "--b", "only")
    expect_product(stepgemm, 1, quantize(x, WHOLE)[2], quantize(w, WHOLE)[2], files)


def test_a_nan_spoils_only_its_row(stepgemm, file, tmp_path, x, w):
    x[3, 200] = np.nan
    save(file, {"x": encode(x), "w": encode(w)})
    stepgemm("run", 7, *FILES, "--out", "d")
    assert np.isnan(load_d(tmp_path / "d")).sum(axis=1).tolist() == [0, 0, 0, N, 0]


def test_the_output_replaces_a_file_through_a_link(stepgemm, tmp_path, earlier_output):
    (tmp_path / "link").symlink_to(earlier_output)
    stepgemm("run", 1, "--shape", "3x8x16", "--out", "link")
    assert load_d(earlier_output).shape == (3, 8)
    assert sorted(path.name for path in tmp_path.iterdir()) == [earlier_output.name, "link"]


def ones(*shape, dtype="F32"):
    return encode(np.ones(shape), dtype)


FP8 = ones(8, 32, dtype="F8_E4M3")


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        ({"w": ones(8, 48)}, "K does not match"),
        ({"w": ones(32, 16)}, "probably needs transposing"),
        ({"w": ones(12, 32)}, "N must be a positive multiple of 8"),
        ({"w": ones(32)}, "no matrix"),
        ({"w": ones(2, 8, 32)}, "no matrix"),
        ({"w": ones(0, 32)}, "no matrix"),
        ({"w": ones(8, 32, dtype="I32")}, "unsupported dtype"),
        ({"w": ones(8, 32)._replace(dtype="F16")}, "needs 512 bytes, and has 1024"),
        ({"w": encode(np.full((8, 32), np.inf))}, "infinite at [0, 0]"),
        ({"weight": ones(8, 32)}, "no tensor 'w'. It holds weight, x"),
        ({"w": FP8}, "no tensor 'w_scale_inv'"),
        ({"w": FP8, "w_scale_inv": ones(2, 3)}, "do not fit"),
        ({"w": FP8, "w_scale_inv": encode([[np.nan]])}, "NaN"),
    ],
)
def test_bad_tensors(stepgemm, file, earlier_output, tensors, cause):
    save(file, {"x": ones(2, 32)} | tensors)
    assert cause in stepgemm.refuses("run", 7, *FILES, "--out", earlier_output)


@pytest.mark.parametrize("length", [0, 5, 8, 40, -1])
def test_a_truncated_file(stepgemm, file, earlier_output, length):
    save(file, {"x": ones(2, 32), "w": ones(8, 32)})
    file.write_bytes(file.read_bytes()[:length])
    message = stepgemm.refuses("run", 7, *FILES, "--out", earlier_output)
    assert "in.safetensors: it is truncated" in message


def entry(**changes):
    return with_header({"x": {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]} | changes})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\3\4 a checkpoint from torch.save", "not a safetensors file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\2\0\0\0\0\0\0\0{]", "header is damaged"),
        (entry(shape=[-1, 4]), "header is damaged"),
        (entry(data_offsets=[4, 0]), "header is damaged"),
        (entry(dtype=None), "header is damaged"),
        (entry(shape=[2**32, 2**32]), "is damaged"),
    ],
)
def test_a_file_of_another_kind(stepgemm, file, earlier_output, content, cause):
    file.write_bytes(content)
    assert cause in stepgemm.refuses("run", 7, *FILES, "--out", earlier_output)


def test_a_missing_file(stepgemm, earlier_output):
    message = stepgemm.refuses("run", 7, *FILES, "--out", earlier_output)
    assert "in.safetensors: No such file" in message


def test_the_output_cannot_replace_an_input(stepgemm, file):
    save(file, {"x": ones(2, 32), "w": ones(8, 32)})
    assert "also an input" in stepgemm.refuses("run", 7, *FILES, "--out", file)

"""FP8 weights in the forms in which models are published."""

import json

import numpy as np
import pytest
from tensor_files import Tensor, encode, load_d, save, spread

N, K = 192, 256
BLOCKS = np.array([[0.25, 0.5], [2, 4]])
BY_BLOCK = [96] * 128 + [768] * 64
BY_ROW = np.repeat([0.375, 3], [128, 64])
WEIGHT = encode(np.ones((N, K)), "F8_E4M3")
STACK = encode(np.ones((3, N, K)) * [[[2]], [[1]], [[4]]], "F8_E4M3")
EXPONENTS = np.array([[125, 126], [128, 129]], "u1")
INDEX = "model/model.safetensors.index.json"


@pytest.fixture(autouse=True)
def x(tmp_path):
    save(tmp_path / "x", {"x": encode(np.ones((2, K)))})


def product(stepgemm, b):
    stepgemm("run", 7, "--a", "x", "--b", b, "--out", "d")
    first, second = load_d(stepgemm.folder / "d").tolist()
    assert first == second
    return first


def refusal(stepgemm, b, *options):
    return stepgemm.refuses("run", 7, "--a", "x", "--b", b, *options)


FORMS = {
    "DeepSeek-V3": {"l.weight_scale_inv": encode(BLOCKS)},
    "Qwen": {"l.weight_scale_inv": encode(BLOCKS, "BF16")},
    "DeepSeek-V4": {"l.scale": Tensor("F8_E8M0", EXPONENTS)},
    "32x32 blocks": {"l.scale": Tensor("F8_E8M0", spread(EXPONENTS, (4, 4), (6, 8)))},
    "llm-compressor": {"l.weight_scale": encode(BLOCKS, "BF16"), "l.input_scale": encode([9])},
    "one a row": {"l.weight_scale": encode(BY_ROW[:, None], "F16")},
    "a list": {"l.weight_scale": encode(BY_ROW)},
    "offsets of 0": {"l.weight_scale": encode(BLOCKS), "l.weight_zero_point": encode(BLOCKS * 0)},
    "ModelOpt": {"l.weight_scale": encode(BLOCKS.reshape(2, 1, 2, 1))},
    "MXFP8": {"l.weight_scale": Tensor("U8", spread(EXPONENTS, (128, 4), (N, 8)))},
}


@pytest.mark.parametrize("form", FORMS)
def test_scales(stepgemm, tmp_path, form):
    save(tmp_path / "w", {"l.weight": WEIGHT} | FORMS[form])
    assert product(stepgemm, "w:l.weight") == BY_BLOCK


@pytest.mark.parametrize("scale", [0.5, [0.5], [[0.5]]])
def test_one_scale_for_the_tensor(stepgemm, tmp_path, scale):
    save(tmp_path / "w", {"l.weight": WEIGHT, "l.weight_scale": encode(scale)})
    assert product(stepgemm, "w:l.weight") == [128] * N


def test_fine_blocks_that_differ_within_a_steps_block(stepgemm, tmp_path):
    scales = Tensor("U8", np.tile(np.array([127, 128, 129, 130], "u1"), (N, 2)))
    save(tmp_path / "w", {"l.weight": WEIGHT, "l.weight_scale": scales})
    assert product(stepgemm, "w:l.weight") == [2 * 32 * (1 + 2 + 4 + 8)] * N


def of_experts(scales):
    return np.stack([scales * 8, scales, scales * 16])


@pytest.mark.parametrize(
    ("name", "scales", "expected"),
    [
        ("e.up_scale_inv", of_experts(BLOCKS), BY_BLOCK),
        ("e.up_scale", of_experts(BY_ROW[:, None]), BY_BLOCK),
        ("e.up_weight_scale", of_experts(BY_ROW), BY_BLOCK),
        ("e.up_weight_scale", [8, 0.5, 16], [128] * N),
        ("e.up_weight_scale", 0.5, [128] * N),
    ],
)
def test_one_expert(stepgemm, tmp_path, name, scales, expected):
    save(tmp_path / "w", {"e.up": STACK, name: encode(scales)})
    assert product(stepgemm, "w:e.up[1]") == expected


@pytest.mark.parametrize("scales", [BLOCKS.T, BY_ROW[None], BY_ROW])
@pytest.mark.parametrize("dtype", ["F8_E4M3", "BF16"])
def test_an_expert_that_is_stored_transposed(stepgemm, tmp_path, scales, dtype):
    values = np.ones((3, K, N)) * 2.0 ** (np.arange(N) % 3)
    save(tmp_path / "w", {"up": encode(values, dtype), "up_scale_inv": encode(of_experts(scales))})
    expected = values[0, 0] * (BY_BLOCK if dtype == "F8_E4M3" else K)
    assert product(stepgemm, "w:up[1].T") == expected.tolist()


@pytest.fixture
def model(tmp_path):
    """Its third shard has not been downloaded."""
    folder = tmp_path / "model"
    folder.mkdir()
    save(folder / "1.safetensors", {"l.weight": WEIGHT})
    save(folder / "2.safetensors", {"l.weight_scale_inv": encode(BLOCKS)})
    shards = {"l.weight": 1, "l.weight_scale_inv": 2, "absent": 3, "misplaced": 1}
    index = {"weight_map": {name: f"{shard}.safetensors" for name, shard in shards.items()}}
    (tmp_path / INDEX).write_text(json.dumps(index))
    return folder


@pytest.mark.parametrize("file", [INDEX, "model", "./model/", "model/1.safetensors"])
def test_scales_in_another_shard(stepgemm, model, file):
    assert product(stepgemm, f"{file}:l.weight") == BY_BLOCK
    assert "also an input" in refusal(stepgemm, f"{file}:l.weight", "--out", "model/2.safetensors")


def test_a_folder_without_an_index(stepgemm, tmp_path, model):
    (tmp_path / INDEX).unlink()
    assert product(stepgemm, "model:l.weight") == BY_BLOCK


def test_a_broken_model(stepgemm, tmp_path, model):
    assert "3.safetensors: No such file" in refusal(stepgemm, "model:absent")
    assert "1.safetensors, which lacks it" in refusal(stepgemm, "model:misplaced")
    save(model / "older.safetensors", {"l.weight": WEIGHT})
    assert "is in both model/1.safetensors and model/older" in refusal(stepgemm, "model:l.weight")
    assert "needs its scales" in refusal(stepgemm, "model/older.safetensors")
    (tmp_path / INDEX).write_text('{"weight_map": []}')
    assert "weight_map must be an object" in refusal(stepgemm, "model:l.weight")
    assert "without a .safetensors file" in refusal(stepgemm, ".:l.weight")


@pytest.mark.parametrize(
    ("name", "tensors", "cause"),
    [
        ("l.weight", {"l.sf": encode(1), "m.sf": encode(1)}, "beside it are l.weight, l.sf\n"),
        ("l.weight", FORMS["Qwen"] | FORMS["DeepSeek-V4"], "'l.weight_scale_inv' or 'l.scale'"),
        ("l.weight", {"l.scale": Tensor("U8", EXPONENTS)}, "only in MXFP8"),
        ("l.weight", {"l.scale": Tensor("F8_E8M0", EXPONENTS | 255)}, "NaN"),
        ("l.weight", {"l.scale": encode(np.ones((3, 4)))}, "[2, 2] for blocks of 128x128"),
        ("l.weight", {"l.scale": encode(np.ones(K))}, "do not fit"),
        ("l.weight", {"l.scale": encode(np.ones((1, 2, 1, 2)))}, "do not fit"),
        ("l.weight", FORMS["Qwen"] | {"l.weight_zero_point": encode(1)}, "also depend on"),
        ("l.weight[0]", FORMS["Qwen"], "takes no index"),
        ("e", {"e": STACK}, "name one of e[0] to e[2]"),
        ("e[3]", {"e": STACK}, "name one of e[0] to e[2]"),
        ("e[-1]", {"e": STACK}, "name one of e[0] to e[2]"),
        ("e[1]", {"e": STACK, "e_scale": encode(BLOCKS)}, "each expert needs its own"),
        ("s.T", {"s": encode(np.eye(K), "F8_E4M3"), "s_scale": encode(np.ones(K))}, "ambiguous"),
    ],
)
def test_what_would_need_a_guess(stepgemm, tmp_path, name, tensors, cause):
    save(tmp_path / "w", {"l.weight": WEIGHT} | tensors)
    assert cause in refusal(stepgemm, f"w:{name}")

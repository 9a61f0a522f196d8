"""A real model in FP8, and transformers' own layers through the stand-in."""

import os
import sys
from unittest import mock

import pytest
import stepgemm
import torch
from products import BLOCK, dequantized, normal

transformers = pytest.importorskip("transformers")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HIDDEN, INNER, EXPERTS, TOKENS = 256, 128, 4, 9


def error(got, wanted):
    return float((got.double() - wanted.double()).norm() / wanted.double().norm())


@torch.no_grad()
def test_layers_of_a_real_model_in_fp8_keep_its_logits(device):
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16).to(
        device
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    text = "One, two, three, four, five. The capital of France is"
    ids = tokenizer(text, return_tensors="pt").input_ids.to(device)
    wanted = model(ids).logits

    done = stepgemm.nn.convert(model.model.layers[13:17], frozen=True)
    assert len(done.converted) == 4 * 7 and not done.left_alone
    got = model(ids).logits
    assert 0 < error(got, wanted) < 0.05
    assert tokenizer.decode(got[0, -1].argmax()) == " Paris"


@pytest.fixture
def stand_in(monkeypatch):
    """transformers loads the stand-in by itself. Only its demand for a card is lifted."""
    from transformers.integrations import deepgemm, finegrained_fp8

    for module in deepgemm, finegrained_fp8:
        monkeypatch.setattr(module, "is_deepgemm_loadable", lambda raise_error=False: True)
        monkeypatch.setattr(module, "is_sm100", lambda: False)
    monkeypatch.delattr(finegrained_fp8, "finegrained_fp8_linear")  # what it would fall back to
    monkeypatch.setattr(sys, "path", list(sys.path))
    with mock.patch.dict(os.environ), torch.no_grad():
        stepgemm.deep_gemm.install()
        yield deepgemm, finegrained_fp8
    for name in [name for name in sys.modules if name.partition(".")[0] == "deep_gemm"]:
        del sys.modules[name]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_its_fp8_linear(dtype, stand_in, device):
    layer = stand_in[1].FP8Linear(HIDDEN, INNER, (BLOCK, BLOCK)).to(device)
    weight = stepgemm.quantize_blocks(normal(INNER, HIDDEN, device=device))
    layer.weight.copy_(weight[0])
    layer.weight_scale_inv.copy_(weight[1])
    x = normal(2, TOKENS, HIDDEN, device=device, dtype=dtype)
    y = layer(x)
    assert y.dtype == dtype and error(y, x.double() @ dequantized(weight).T) < 0.035


def routed(device):
    weights, indices = torch.rand(TOKENS, EXPERTS, device=device).topk(2)
    return normal(TOKENS, HIDDEN, device=device), indices, weights


def test_its_fp8_experts(stand_in, device):
    from transformers.models.qwen3_moe.modeling_qwen3_moe import Qwen3MoeExperts

    config = transformers.Qwen3MoeConfig(
        hidden_size=HIDDEN, moe_intermediate_size=INNER, num_experts=EXPERTS
    )
    plain = Qwen3MoeExperts(config).to(device)
    fp8 = stand_in[1].FP8Experts(config, (BLOCK, BLOCK)).to(device)
    vars(fp8).update(is_transposed=False, _is_expert_parallel=False, has_post_expert_norm=False)
    for name, weight in plain.named_parameters():
        values, scales = stepgemm.quantize_blocks(weight.normal_(std=HIDDEN**-0.5))
        weight.copy_(dequantized((values, scales)))
        getattr(fp8, name).copy_(values)
        getattr(fp8, f"{name}_scale_inv").copy_(scales)
    x, *routes = routed(device)
    y = stand_in[0].deepgemm_fp8_fp4_experts_forward(fp8, x, *routes)
    assert error(y, plain(x.float(), *routes)) < 0.06


def test_its_transposed_experts_in_bf16(stand_in, device):
    from transformers.models.gpt_oss.modeling_gpt_oss import GptOssExperts

    config = transformers.GptOssConfig(
        hidden_size=HIDDEN, intermediate_size=INNER, num_local_experts=EXPERTS
    )
    experts = GptOssExperts(config).to(device, torch.bfloat16)
    for weight in experts.parameters():
        weight.normal_(std=HIDDEN**-0.5)
    x, indices, weights = routed(device)
    y = stand_in[0].deepgemm_bf16_experts_forward(experts, x, indices, weights)
    assert experts.is_transposed and error(y, experts.float()(x.float(), indices, weights)) < 0.01

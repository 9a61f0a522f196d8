"""The linear layer, the conversion of models, and gradients that would be lost."""

import copy
import warnings

import pytest
import stepgemm
import torch
from products import normal
from stepgemm.nn import Linear, convert

IN, OUT = 272, 144
# Two operands that are each rounded to 3 fraction bits.
FP8_ERROR = 0.05


def error(got, wanted):
    assert got.shape == wanted.shape
    return float(((got.float() - wanted.float()).norm() / wanted.float().norm()).detach())


def twins(device, dtype=torch.bfloat16, **options):
    plain = torch.nn.Linear(IN, OUT, device=device, dtype=dtype)
    ours = copy.deepcopy(plain)
    assert convert(ours, **options).converted == [""]
    return plain, ours


def gradients(layer, x, dy):
    x = x.clone().requires_grad_()
    y = layer(x)
    y.backward(dy)
    return y, x.grad, layer.bias.grad, layer.weight.grad


@pytest.mark.parametrize(
    ("leading", "dtype"),
    [((), torch.bfloat16), ((2, 3, 5), torch.bfloat16), ((7,), torch.half), ((7,), torch.float)],
)
def test_both_passes_follow_pytorch_s(leading, dtype, device):
    x, dy = (normal(*leading, width, device=device, dtype=dtype) for width in (IN, OUT))
    wanted, got = (gradients(layer, x, dy) for layer in twins(device, dtype))
    for ours, theirs in zip(got, wanted, strict=True):
        assert ours.dtype == dtype and error(ours, theirs) < FP8_ERROR
    assert error(got[0], wanted[0]) > 0.01


def test_no_tokens(device):
    layer = Linear(IN, OUT, device=device)
    y, dx, _, dw = gradients(
        layer, torch.ones(2, 0, IN, device=device), torch.ones(2, 0, OUT).to(device)
    )
    assert (y.shape, dx.shape) == ((2, 0, OUT), (2, 0, IN)) and (dw == 0).all()


def test_a_changed_weight_counts_at_once(device):
    layer, x = Linear(IN, OUT, bias=False, device=device).eval(), normal(7, IN, device=device)
    with torch.no_grad():
        before = layer(x)
        layer.weight.data *= 2
        assert torch.equal(layer(x), 2 * before)


def test_autocast_chooses_the_result_s_dtype(device):
    plain, ours = twins(device, torch.float32)
    x, dy = torch.randn(7, IN, device=device), normal(7, OUT, device=device)
    with torch.autocast(device, torch.bfloat16):
        for got, wanted in zip(gradients(ours, x, dy), gradients(plain, x, dy), strict=True):
            assert got.dtype == wanted.dtype and error(got, wanted) < FP8_ERROR


def test_a_frozen_layer_has_the_same_bits_and_passes_gradients_on(device):
    _, ours = twins(device)
    frozen = copy.deepcopy(ours).freeze()
    x, dy = normal(7, IN, device=device), normal(7, OUT, device=device)
    *got, dw = gradients(frozen, x, dy)
    assert all(map(torch.equal, got, gradients(ours, x, dy))) and dw is None
    assert frozen.weight.nbytes == IN * OUT
    with torch.inference_mode():
        assert torch.equal(frozen.float().bfloat16()(x), got[0])


def test_a_state_loads_only_into_a_layer_of_its_kind():
    plain, frozen = twins("cpu", frozen=True)
    other, x = Linear(IN, OUT, dtype=torch.bfloat16), normal(7, IN, device="cpu")
    with pytest.raises(ValueError, match="must first be frozen"):
        other.load_state_dict(frozen.state_dict(), strict=False)
    with pytest.raises(ValueError, match="before the layer is frozen"):
        frozen.load_state_dict(plain.state_dict(), strict=False)
    other.freeze().load_state_dict(frozen.state_dict())
    assert torch.equal(other(x), frozen(x))


@pytest.mark.parametrize("frozen", [False, True])
def test_it_compiles_as_one_graph(frozen, device):
    _, ours = twins(device, frozen=frozen)
    x, dy = normal(7, IN, device=device), normal(7, OUT, device=device)
    wanted = gradients(copy.deepcopy(ours), x, dy)
    with warnings.catch_warnings():
        warnings.simplefilter("error", stepgemm.LostGradientWarning)
        got = gradients(torch.compile(ours, fullgraph=True, backend="aot_eager"), x, dy)
    torch.testing.assert_close(got, wanted, rtol=0, atol=0)


def test_wrong_sizes_are_named():
    with pytest.raises(ValueError, match="10 outputs are not both multiples of 16"):
        Linear(IN, 10)
    with pytest.raises(ValueError, match=r"must be \[\.\.\., 272\], but is \[2, 136\]"):
        Linear(IN, OUT)(torch.ones(2, IN // 2))


def test_convert_says_what_it_left_alone_and_why():
    model = torch.nn.ModuleDict(
        {
            "table": torch.nn.Embedding(16, 16),
            "fits": torch.nn.Linear(16, 32),
            "narrow": torch.nn.Linear(16, 10),
            "precise": torch.nn.Linear(16, 16, dtype=torch.float64),
            "attention": torch.nn.MultiheadAttention(16, 1),
            "patched": torch.nn.Linear(16, 16),
            "lm_head": torch.nn.Linear(16, 16),
        }
    )
    model.patched.forward = torch.relu
    parameters = list(map(id, model.parameters()))
    done = convert(model)
    assert done.converted == ["fits"] and type(model.fits) is Linear
    assert list(map(id, model.parameters())) == parameters
    reasons = {
        "narrow": "multiples of 16",
        "precise": "float64",
        "attention": "MultiheadAttention",
        "attention.out_proj": "not a plain",
        "patched": "forward",
        "lm_head": "skip",
    }
    assert list(done.left_alone) == list(reasons)
    assert all(reason in done.left_alone[name] for name, reason in reasons.items())
    assert "Left alone: precise: its weight is torch.float64" in str(done)
    assert convert(model, skip="f*").converted == ["lm_head"]


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: stepgemm.gemm(x, x.detach()),
        lambda x: stepgemm.quantize_tokens(x),
        lambda x: stepgemm.deep_gemm.fp8_gemm_nt(
            stepgemm.deep_gemm.per_token_cast_to_fp8(x),
            stepgemm.deep_gemm.per_block_cast_to_fp8(x.detach()),
            torch.empty(OUT, OUT, dtype=torch.bfloat16),
        ),
    ],
    ids=["gemm", "quantizer", "deep_gemm"],
)
def test_a_plain_call_does_not_lose_a_gradient_in_silence(call, compiles):
    x = normal(OUT, IN, device="cpu").requires_grad_()
    call = torch.compile(call, fullgraph=True, backend="eager") if compiles else call
    with pytest.warns(stepgemm.LostGradientWarning):
        call(x)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("error", stepgemm.LostGradientWarning)
        call(x)

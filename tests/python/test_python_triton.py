"""Triton's kernels on the emulator: the card's bits, no false alarm, and faults at Python lines."""

import json
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
import triton_kernels
from stepgemm.emulator import use_for_triton
from triton_kernels import CASES, digest, multiply_tile

RECORDING = Path(__file__).with_name("triton_digests.json")
SCHEDULES = 0, 1, 2


@pytest.fixture(autouse=True)
def emulated():
    with use_for_triton():
        yield


@pytest.mark.parametrize("name", CASES)
def test_each_schedule_gives_the_same_right_result_and_no_alarm(name, capfd):
    digests = set()
    for schedule in SCHEDULES:
        with use_for_triton(schedule=schedule):
            result, expected = CASES[name]("cpu")
        digests.add(digest(result))
    assert len(digests) == 1 and capfd.readouterr().err == ""
    # TF32 keeps 10 bits of its inputs, and FP8's tensor core 13 of its sums.
    precision = 2**-9 if name.endswith(("tf32", "fp8")) else 2**-18
    assert (result - expected).abs().max() <= precision * expected.abs().max()


@pytest.mark.parametrize("name", CASES)
def test_the_bits_are_the_card_s(name):
    recording = json.loads(RECORDING.read_text())
    assert recording["device"].startswith("NVIDIA H")
    assert digest(CASES[name]("cpu")[0]) == recording["digests"][name]


@triton.jit
def specialized_kernel(a, b, d, m, n, k):
    a_map = tl.make_tensor_descriptor(a, [m, k], [k, 1], [128, 64])
    b_map = tl.make_tensor_descriptor(b, [n, k], [k, 1], [128, 64])
    d_map = tl.make_tensor_descriptor(d, [m, n], [n, 1], [128, 128])
    across = tl.cdiv(n, 128)
    for tile in tl.range(tl.program_id(0), tl.cdiv(m, 128) * across, 2, warp_specialize=True):
        row, column = tile // across * 128, tile % across * 128
        multiply_tile(a_map, b_map, d_map, row, column, k, 128, 128, 64)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_warp_specialization_changes_no_bit(schedule, capfd):
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8))
    a, b, d, _ = triton_kernels.operands(torch.float16, "cpu")
    with use_for_triton(schedule=schedule):
        compiled = specialized_kernel[(2,)](a, b, d, *d.shape, a.shape[1])
    assert "setmaxnreg" in compiled.asm["ptx"] and capfd.readouterr().err == ""
    assert torch.equal(d, CASES["tma_fp16"]("cpu")[0])


def test_attention():
    result, expected = triton_kernels.attention("cpu")
    assert (result - expected).abs().max() <= 2**-11  # The shares are rounded to FP16.


def report(kernel, grid, *args, **options):
    with pytest.raises(RuntimeError) as fault:
        kernel[grid](*args, **options)
    return str(fault.value)


def quoted(marker):
    """As a report quotes the line of this file that ends in the marker."""
    lines = enumerate(Path(__file__).read_text().splitlines(), 1)
    ((number, line),) = ((number, line) for number, line in lines if line.endswith(f"# {marker}"))
    return f"{Path(__file__).name}:{number}: {line.strip()}\n"


@triton.jit
def fetch(pointers):
    return tl.load(pointers)  # no mask


@triton.jit
def copy_rows(x, y, n):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = fetch(x + at)  # its caller
    tl.store(y + at, values, at < n)


def test_a_missing_mask_is_named_with_its_caller():
    text = report(copy_rows, (2,), torch.ones(255), torch.ones(255), 255)
    assert text.startswith("global access out of bounds, in block 1")
    assert 0 < text.index(quoted("no mask")) < text.index(quoted("its caller"))
    assert "offset 1020 of x, a buffer of 1020 bytes" in text and "In Triton: check" in text


@triton.jit
def add_up(x, total):
    before = tl.load(total)  # not atomic
    tl.store(total, before + tl.sum(tl.load(x + tl.arange(0, 128))))  # nor this


@triton.jit
def reverse(x):
    at = tl.arange(0, 128)
    tl.store(x + at, at)  # no barrier after this
    tl.store(x + 128 + at, tl.load(x + 127 - at))  # too early


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_race_names_both_lines(schedule):
    with use_for_triton(schedule=schedule):
        between = report(add_up, (2,), torch.ones(128), torch.zeros(1))
        within = report(reverse, (1,), torch.zeros(256))
    assert between.startswith("race in global memory") and within.startswith("race in global")
    assert quoted("not atomic") in between and quoted("nor this") in between
    assert quoted("no barrier after this") in within and quoted("too early") in within


@triton.jit
def take_ticket(counter, tickets, RELOADS: tl.constexpr):
    ticket = tl.load(counter) + 1
    tl.store(counter, ticket)
    if RELOADS:
        ticket = tl.load(counter)  # each thread loads this
    tl.store(tickets + tl.arange(0, 128), ticket)


@pytest.mark.parametrize("reloads", [False, True])
def test_triton_s_own_copies_of_a_load_are_no_fault(reloads, capfd):
    for schedule in SCHEDULES:
        counter, tickets = torch.full((1,), 5), torch.zeros(128)
        with use_for_triton(schedule=schedule):
            take_ticket[(1,)](counter, tickets, reloads)
        assert counter.item() == 6 and tickets.eq(6).all()
    warnings = capfd.readouterr().err
    assert warnings.count("Kernel warning: threads assumed to run in step") == reloads
    assert (quoted("each thread loads this") in warnings) == reloads


@triton.jit
def multiply_rows(x, y, out):
    rows, columns = tl.arange(0, 128), tl.arange(0, 32)
    tile = tl.load(x + rows[:, None] * 33 + columns[None, :])
    tl.store(out + rows, tl.sum(tile * tl.load(y + columns)[None, :], 1))


def test_copies_of_a_sum_may_differ_in_their_last_bit():
    x, y, out = torch.rand(128, 33), torch.rand(32), torch.zeros(128)
    multiply_rows[(1,)](x, y, out)
    torch.testing.assert_close(out, x[:, :32] @ y)


@triton.jit(debug=True)
def check_positive(x):
    value = tl.load(x)
    tl.device_print("value", value)
    tl.device_assert(value > 0, "x is positive")  # the assertion


def test_printing_and_asserting(capfd):
    check_positive[(1,)](torch.tensor([1.5]))
    assert "value: 1.500000" in capfd.readouterr().out
    text = report(check_positive, (1,), torch.tensor([-1.0]))
    assert quoted("the assertion") in text and "`x is positive` is false" in text


@triton.autotune([triton.Config({"BLOCK": block}) for block in (512, 128, 64)], key=[])
@triton.jit
def gather(addresses, y, scaling, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK <= 128)
    x = tl.load(addresses + tl.program_id(0)).to(tl.pointer_type(tl.float8e4nv))
    at = tl.arange(0, BLOCK)
    tl.atomic_add(y + at, tl.load(x + at).to(tl.bfloat16) * scaling[0] + scaling[1])


def test_autotuning_a_table_of_pointers_and_a_tuple():
    parts = [torch.full((128,), value).to(torch.float8_e4m3fn) for value in (1.0, 2.0)]
    y = torch.zeros(128)
    gather[(2,)](torch.tensor([part.data_ptr() for part in parts]), y, (0.5, 3))
    assert y.eq(7.5).all() and gather.best_config.kwargs == {"BLOCK": 128} and not gather.cache


def test_nothing_is_timed():
    with pytest.raises(RuntimeError, match="says nothing about a card's"):
        triton.testing.do_bench(lambda: None)


def test_the_end_of_the_block_puts_the_driver_back():
    before = triton.runtime.driver.active
    with use_for_triton(sm_count=4):
        properties = triton.runtime.driver.active.utils.get_device_properties(0)
        assert properties["multiprocessor_count"] == 4
    assert triton.runtime.driver.active is before

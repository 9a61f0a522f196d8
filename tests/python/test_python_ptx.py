"""stepgemm.emulator.launch, on PTX that is written by hand."""

import struct

import numpy
import pytest
import torch
from programs import python
from stepgemm import emulator

HEADER = ".version 8.0\n.target sm_90a\n.address_size 64\n"
REGISTERS = ".reg .pred %p; .reg .b32 %r<4>; .reg .b64 %d<4>; .reg .f32 %f<2>;"

# y[i] = factor * x[i], for each i below the count.
SCALE = f"""{HEADER}
.entry scale(.param .u64 x, .param .u64 y, .param .f32 factor, .param .u32 count) {{
  {REGISTERS}
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2;
  ld.param.u32 %r3, [count];
  setp.ge.s32 %p, %r0, %r3;
  @%p ret;
  ld.param.u64 %d0, [x]; mad.wide.u32 %d0, %r0, 4, %d0;
  ld.param.u64 %d1, [y]; mad.wide.u32 %d1, %r0, 4, %d1;
  ld.param.f32 %f0, [factor];
  ld.global.f32 %f1, [%d0];
  mul.f32 %f1, %f1, %f0;
  st.global.f32 [%d1], %f1;
}}
"""

# One thread copies the box of 128 bytes at column 4 and row 2, through shared memory.
COPY_BOX = f"""{HEADER}
.extern .shared .align 128 .b8 tile[];
.entry copy_box(.param .align 64 .b8 map[128], .param .u64 out) {{
  {REGISTERS}
  cvta.param.u64 %d0, map;
  ld.param.u64 %d1, [out];
  mbarrier.init.shared.b64 [tile+128], 1;
  mbarrier.arrive.expect_tx.shared.b64 _, [tile+128], 128;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
      [tile], [%d0, {{4, 2}}], [tile+128];
WAIT:
  mbarrier.try_wait.parity.shared.b64 %p, [tile+128], 0;
  @!%p bra WAIT;
  cp.async.bulk.global.shared::cta.bulk_group [%d1], [tile], 128;
  cp.async.bulk.commit_group;
  cp.async.bulk.wait_group 0;
}}
"""


def scale(*args, ptx=SCALE, grid=2, block=64, **options):
    emulator.launch(ptx, grid, block, args, **options)


def place_of(text, ptx=SCALE):
    return f":{ptx[: ptx.index(text)].count(chr(10)) + 1}: {text}"


@pytest.mark.parametrize("package", [numpy, torch])
@pytest.mark.parametrize("schedule", [0, 7])
def test_a_kernel_runs_on_the_tensors_themselves(package, schedule):
    x, y = package.arange(100, dtype=package.float32), package.zeros(100, dtype=package.float32)
    scale(x, y, 0.5, 100, schedule=schedule)
    assert y.tolist() == [i / 2 for i in range(100)]


def test_arguments_as_bytes_and_as_addresses():
    x, y = torch.ones(4), torch.zeros(4)
    arguments = x.data_ptr(), y, struct.pack("<f", 3), numpy.int32(4)
    with pytest.raises(RuntimeError, match="global access out of bounds"):
        scale(*arguments)
    scale(*arguments, reachable=[x])
    assert y.tolist() == [3] * 4
    scale(None, None, 1, -1)


def test_a_file_with_several_kernels(tmp_path):
    path, y = tmp_path / "two.ptx", torch.ones(1)
    path.write_text(SCALE + ".entry other() { trap; }")
    scale(y, y, 2, 1, ptx=path, kernel="scale")
    assert y.item() == 2
    with pytest.raises(ValueError, match=r'two.ptx has several kernels.*"other", "scale"'):
        scale(ptx=path)
    with pytest.raises(ValueError, match="has no kernel third"):
        scale(ptx=path, kernel="third")
    with pytest.raises(ValueError, match="pass a Path"):
        scale(ptx=str(path))


def test_a_tensor_map_pads_its_box():
    x, out = torch.arange(40.0).reshape(5, 8), torch.ones(4, 8)
    emulator.launch(COPY_BOX, 1, 1, [emulator.tensor_map(x, (4, 8)), out], shared_bytes=136)
    assert torch.equal(out, torch.nn.functional.pad(x[2:, 4:], (0, 4, 0, 1)))


def test_an_mbarrier_s_place_is_free_only_after_its_last_use():
    arguments = emulator.tensor_map(torch.ones(8, 16), (4, 8)), (out := torch.zeros(32))
    store = "st.shared.u32 [tile+128], 0;"

    def store_after(text):
        ptx = COPY_BOX.replace(text, f"{text}\n{store}")
        emulator.launch(ptx, 1, 1, arguments, shared_bytes=136)

    store_after("bra WAIT;")
    assert out.eq(1).all()
    for text in "[tile+128], 1;", "}], [tile+128];":
        with pytest.raises(
            RuntimeError, match=r"st.shared.u32 .*\n  This uses byte 128 .* as data"
        ):
            store_after(text)


def test_only_the_lowest_bit_of_a_parity_counts():
    arguments = emulator.tensor_map(torch.ones(8, 16), (4, 8)), (out := torch.zeros(32))
    emulator.launch(COPY_BOX.replace("128], 0;", "128], 2;"), 1, 1, arguments, shared_bytes=136)
    assert out.eq(1).all()


def test_a_register_may_share_its_name_with_a_range():
    both = ".reg .f32 a; .reg .f32 a<2>; mov.f32 a, %f1; mov.f32 a1, %f0; mul.f32 %f1, a, a1;"
    y = torch.full((1,), 3.0)
    scale(y, y, 2, 1, ptx=SCALE.replace("mul.f32 %f1, %f1, %f0;", both))
    assert y.item() == 6


@pytest.mark.parametrize(
    ("x", "y", "line", "message"),
    [
        (torch.ones(7), torch.ones(8), "ld.global", "offset 28 of args[0], a buffer of 28 bytes"),
        (torch.ones(8), torch.ones(4, 8)[:, :7], "st.global", "in a gap that its strides leave"),
        (None, torch.ones(8), "ld.global", "global access out of bounds"),
        (torch.ones(8), numpy.frombuffer(bytes(32)), "st.global", "write to an input"),
    ],
)
def test_a_fault_names_its_line_and_its_argument(x, y, line, message):
    with pytest.raises(RuntimeError) as fault:
        scale(x, y, 1, 8)
    assert place_of(line) in str(fault.value) and message in " ".join(str(fault.value).split())


def test_views_of_one_tensor_can_race():
    x = torch.arange(9.0)
    with pytest.raises(RuntimeError, match="race in global memory"):
        scale(x[1:], x[:-1], 1, 8)


X = torch.ones(8)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((X, X, 1), {}, TypeError, "is 3, and the kernel takes 4\n  0: a 64-bit integer"),
        ((X, X, X, 8), {}, TypeError, r"args\[2\] .* a 32-bit float, which is no pointer"),
        ((X, X, 1, 8.0), {}, TypeError, r"args\[3\] is of type float"),
        ((X, [1], 1, 8), {}, TypeError, r"args\[1\] is of type list"),
        ((X, X, 1, 2**32), {}, ValueError, "to 4294967295, not 4294967296"),
        ((X, X, 1e39, 8), {}, ValueError, "too large for a 32-bit float"),
        ((X, X, b"12", 8), {}, ValueError, "has 2 bytes"),
        ((X.to("meta"), X, 1, 8), {}, ValueError, "is on meta"),
        ((X.to_sparse(), X, 1, 8), {}, TypeError, "must be a dense tensor"),
        ((numpy.ones(8, ">f4"), X, 1, 8), {}, TypeError, "no kernel can read"),
        ((X, X, 1, 8), {"grid": 0}, ValueError, "a side of the grid must be from 1"),
        ((X, X, 1, 8), {"block": (1, 1, 1, 1)}, ValueError, "1 to 3 sides"),
        ((X, X, 1, 8), {"block": 2048}, RuntimeError, "launch over the card's limits"),
        ((X, X, 1, 8), {"schedule": -1}, ValueError, "schedule must be from 0"),
        ((X, X, 1, 8), {"patience": 0}, ValueError, "patience must be a positive number"),
    ],
)
def test_a_bad_launch_is_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        scale(*arguments, **options)


@pytest.mark.parametrize(
    ("tensor", "box", "options", "message"),
    [
        (torch.ones(8, 8), (8,), {}, "a side for each of 2 dimensions"),
        (torch.ones(8, 8).T, (8, 8), {}, "the last dimension to be contiguous"),
        (torch.ones(8, 9), (8, 8), {}, "A stride must be a multiple of 16 bytes"),
        (torch.ones(8, 16), (8, 16), {"swizzle": 32}, "must fit the swizzle"),
        (torch.ones(8, 8).int(), (8, 8), {"fill_nan": True}, "Integers have no NaN"),
    ],
)
def test_a_bad_tensor_map_is_refused(tensor, box, options, message):
    with pytest.raises(ValueError, match=message):
        emulator.tensor_map(tensor, box, **options)


@pytest.mark.parametrize(
    ("ptx", "message"),
    [
        ("", "expected PTX"),
        (b"\x7fELF\xff\0", "expected PTX"),
        (HEADER, "has no kernel"),
        (SCALE[:-20], "cut short"),
        (SCALE.replace("[%d1]", "[%d9]"), "%d9 is not declared"),
        (SCALE.replace("sm_90a", "sm_100a"), "a later card than Hopper"),
        (SCALE.replace("mul.f32", "mull.f32"), "not model mull.f32:\n    <ptx>:16: mull.f32"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_garbled_ptx_is_refused(ptx, message):
    with pytest.raises(ValueError, match=message):
        scale(X, torch.ones(8), 1, 8, ptx=ptx)


def test_launching_needs_neither_pytorch_nor_triton():
    program = f"""
import sys
sys.modules["torch"] = sys.modules["triton"] = None
import numpy, stepgemm
x = numpy.ones(2, "float32")
stepgemm.emulator.launch({SCALE!r}, 1, 32, [x, x, 3, 2])
print(x)
"""
    assert python("-c", program) == "[3. 3.]\n"

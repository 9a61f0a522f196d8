"""`stepgemm facts`, against answers that were worked out apart from it. No topic needs CUDA."""

import json

import pytest


@pytest.fixture
def facts(without_cuda):
    def ask(line):
        answer = json.loads(without_cuda("facts", *line.split()).stdout)
        assert (answer["format"], answer["format_version"]) == ("stepgemm-facts", 1)
        assert answer["topic"] == line.split()[0]
        return answer

    return ask


def rows(records):
    return [tuple(record.values()) for record in records]


@pytest.mark.parametrize(
    ("options", "blocks", "waves", "idle"),
    [("", 128, 1, 4), ("--sms 64", 64, 2, 0), ("--sms 100", 100, 2, 72)],
)
def test_waves_and_idle_sms(facts, options, blocks, waves, idle):
    answer = facts(f"tiles --shape 256x7168x7168 --tile 128x112 {options}")
    assert (answer["blocks"], answer["waves"], answer["idle_sms"]) == (blocks, waves, idle)
    assert len({tile[:2] for tile in rows(answer["tiles"])}) == 128


def test_a_cluster_gets_a_spare_row_and_ragged_tiles_move_back(facts):
    answer = facts("tiles --shape 384x200x16 --tile 128x112 --band 2 --cluster 2 --sms 7")
    assert rows(answer["tiles"]) == [
        *[(0, 0, 0, 0), (128, 0, 1, 0), (0, 96, 2, 0), (128, 96, 3, 0)],
        *[(256, 0, 4, 0), (256, 0, 5, 0), (256, 96, 0, 1), (256, 96, 1, 1)],
    ]
    assert (answer["blocks"], answer["waves"], answer["idle_sms"]) == (6, 2, 5)


@pytest.mark.parametrize(
    ("access", "conflicts"),
    [
        ("row", [0, 0, 0, 0]),
        ("column", [31, 3, 3, 3]),
        ("chunks", [28, 0, 0, 0]),
        ("accumulator", [7, 0, 0, 0]),
    ],
)
def test_bank_conflicts(facts, access, conflicts):
    answers = [facts(f"banks --swizzle {width} --access {access}") for width in (0, 32, 64, 128)]
    assert [answer["conflicts"] for answer in answers] == conflicts
    assert {len(answer["lanes"]) for answer in answers} == {32}


def test_a_lanes_banks(facts):
    lane = {"row": 9, "byte": 0, "bytes": 16, "offset": 9 * 128 + 16, "banks": [4, 5, 6, 7]}
    assert facts("banks")["lanes"][9] == lane


def test_swizzle(facts):
    offsets = [chunk["offset"] for chunk in facts("swizzle")["chunks"]]
    assert offsets == [128 * row + 16 * (chunk ^ row) for row in range(8) for chunk in range(8)]


def test_accumulator(facts):
    sums = rows(facts("accumulator --tile 64x16")["sums"])
    assert len({place[2:] for place in sums}) == len(sums) == 64 * 16
    assert (37, 7, 25, 11) in sums


def test_ring(facts):
    positions = rows(facts("ring --shape 1x8x1104")["k_blocks"])
    assert positions == [(k_block % 4, k_block // 4 % 2) for k_block in range(9)]


def test_scales(facts):
    runs = rows(facts("scales --shape 64x224x16 --tile 64x112")["runs"])
    assert runs == [(at // 112 * 112, at, 16, at // 128) for at in range(0, 224, 16)]


@pytest.mark.parametrize(
    ("layout", "tiles"),
    [
        ("masked", [(0, 0, 0, 128), (128, 0, 0, 72), (512, 0, 2, 70)]),
        ("contiguous", [(0, 0, 0, 128), (128, 0, 0, 80), (256, 0, 2, 80)]),
    ],
)
def test_groups(facts, layout, tiles):
    answer = facts(f"groups --shape 256x128x16 --groups 200,0,70 --layout {layout}")
    assert rows(answer["tiles"]) == tiles
    assert [group["rows"] for group in answer["groups"]] == [200, 0, 70]


def test_k_groups(facts):
    answer = facts("k-groups --shape 128x128x512 --groups 304,0,128")
    assert rows(answer["tiles"]) == [(0, 0, 0, 0, 3), (0, 0, 2, 3, 1)]


def test_selector(facts):
    answer = facts("selector --step 10 --shape 256x7168x7168")
    assert answer["pick"] == min(answer["candidates"], key=lambda one: one["model_microseconds"])
    assert answer["pick"]["constants"]["kBlockN"] == 112


def test_formats(facts):
    answer = facts("formats")
    assert (len(answer["e4m3"]), answer["e4m3"][0], answer["e4m3"][-1]) == (126, 2**-9, 448)
    assert set(answer["e4m3"]) < set(answer["bf16"])


def test_ffma(facts):
    ffmas = {one["pattern"]: one["ffmas"] for one in facts("ffma")["patterns"]}
    assert [ffma["yields"] for ffma in ffmas[4]] == [True, False, False, False] * 2
    assert [ffma["sources"][1]["reuse"] for ffma in ffmas[4]] == [False, True, True, True] * 2
    assert ffmas[2] == ffmas[-1]  # the compiler's own pattern


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tile", "no topic 'tile'"),
        ("banks --tile 64x64", "banks does not take --tile"),
        ("banks --swizzle 16", "--swizzle takes"),
        ("tiles --tile 128", "--tile takes MxN"),
        ("tiles --tile 128x100", "--tile takes MxN"),
        ("tiles --band 3 --cluster 2", "must divide --band 3"),
        ("tiles --sms 1 --cluster 2", "at most --sms 1"),
        ("tiles --shape 1000000x1000000x16", "too large"),
        ("tiles --shape 64x64x64:3,4", "without groups"),
        ("groups", "needs --groups"),
        ("groups --groups 5 --layout contiguous --tile 192x64", "must divide the alignment"),
        ("selector --step 03", "no selector"),
    ],
)
def test_bad_input(without_cuda, line, cause):
    assert cause in without_cuda.refuses("facts", *line.split())


def test_descriptor(facts):
    chunks = facts(f"descriptor --bits {1 << 62 | 64 << 32 | 66} --tile 64x16")["chunks"]
    # Byte 37 of row 3 is at offset 405, as lesson 03 works out.
    assert rows(chunks)[2 * 3] == (3, 0, 1024 + 400)
    assert rows(chunks)[2 * 8 + 1] == (8, 16, 2048 + 48)


def test_barriers(facts):
    answer = facts("barriers --stages 2 --shape 64x64x640")
    ends = [event["barrier"] for event in answer["events"] if event["what"] == "complete"]
    assert answer["failure"] == ""
    assert [ends.count(f"shared.{name}") for name in ["full[0]", "full[1]", "empty[0]"]] == [
        3,
        2,
        3,
    ]

"""trace, on the emulator. It shares its marks and their decoding with the GPU."""

import json

import pytest

# One tile of step 07 with three blocks of K.
SHAPE = ("--shape", "128x128x384")


def read_tracks(path):
    """The names of each track's slices, which must follow each other."""
    names, tracks, ends = {}, {}, {}
    for event in json.loads(path.read_text())["traceEvents"]:
        if event["name"] == "thread_name":
            names[event["tid"]] = event["args"]["name"]
        elif event["ph"] == "X":
            assert event["ts"] >= ends.get(event["tid"], 0)
            ends[event["tid"]] = event["ts"] + event["dur"]
            if event["name"] != "other":
                tracks.setdefault(names[event["tid"]], []).append(event["name"])
    return tracks


def test_each_warpgroup_has_a_track_in_program_order(stepgemm, tmp_path):
    stepgemm("trace", 7, *SHAPE, "--set", "kBlockM=128,kBlockN=128")
    k_block = ["wait: mbarrier", "issue wgmma", "wait: wgmma", "promote"]
    consumer = ["wait: barrier", *k_block * 3, "store"]
    assert read_tracks(tmp_path / "trace.json") == {
        "warpgroup 0": consumer,
        "warpgroup 0 in flight": ["wgmma"] * 3,
        "warpgroup 1": consumer,
        "warpgroup 1 in flight": ["wgmma"] * 3,
        "warpgroup 2": ["wait: barrier", *["wait: mbarrier", "load"] * 3],
    }


def test_the_emulator_claims_no_time(stepgemm, tmp_path):
    output = stepgemm("trace", 7, *SHAPE, "--out", "t.json").stdout
    assert "order only" in output
    assert "%" not in output
    text = (tmp_path / "t.json").read_text()
    about = json.loads(text)["otherData"]
    assert (about["format"], about["format_version"]) == ("stepgemm-trace", 1)
    assert "order only" in about["clock"]
    assert "share" not in text
    assert "cycle" not in text


def test_every_step_can_be_traced(stepgemm, tmp_path):
    for step in stepgemm.json("list"):
        is_layer = step["number"] >= 22
        stepgemm("trace", step["number"], "--shape", "8x128x256:1of2" if is_layer else "8x16x256")
        slices = {name for track in read_tracks(tmp_path / "trace.json").values() for name in track}
        assert "store" in slices
        assert ("wgmma" in slices) == (step["number"] >= 3 and step["name"] != "quantize")
        assert ("load" in slices) == (step["number"] >= 4)
        assert ("promote" in slices) == (is_layer or step["recipe"] in {"block", "gradient"})


def test_block_chooses_whose_tiles_are_shown(stepgemm, tmp_path):
    three_tiles = ("--shape", "128x384x128", "--sms", 2, "--set", "kBlockM=128,kBlockN=128")
    for block, tiles in [(0, 2), (1, 1)]:
        stepgemm("trace", 11, *three_tiles, "--block", block)
        assert read_tracks(tmp_path / "trace.json")["warpgroup 0"].count("store") == tiles
    assert "blocks 0 to 1" in stepgemm.refuses("trace", 11, *three_tiles, "--block", 2)


@pytest.fixture
def naive(steps_folder):
    return (steps_folder / "01_naive/kernel.cu").read_text()


def test_an_own_kernel_needs_no_edit(stepgemm, tmp_path, naive):
    decoys = "// __global__ gemm {\n/* __global__ gemm { */\n"
    (tmp_path / "mine.cu").write_text(
        decoys + naive.replace("float sum", "__syncthreads(); float sum")
    )
    stepgemm("trace", 1, "--shape", "16x16x16", "--kernel", "mine.cu")
    assert read_tracks(tmp_path / "trace.json")["warpgroup 1"] == ["wait: barrier", "store"]


def test_a_wrong_kernel_writes_nothing(stepgemm, tmp_path, naive, earlier_output):
    (tmp_path / "mine.cu").write_text(naive.replace("float sum = 0", "float sum = 1e9F"))
    result = stepgemm("trace", 1, *SHAPE, "--kernel", "mine.cu", "--out", earlier_output, code=1)
    assert "wrong result" in result.stderr
    assert earlier_output.read_text() == "an earlier result"


def test_too_many_marks_are_refused(stepgemm, tmp_path, naive, earlier_output):
    loop = "for (int i = 0; i < 33000; ++i) __syncthreads(); float sum"
    (tmp_path / "mine.cu").write_text(naive.replace("float sum", loop))
    options = ("--shape", "1x32x16", "--set", "kThreads=32", "--out", earlier_output)
    assert "smaller shape" in stepgemm.refuses("trace", 1, "--kernel", "mine.cu", *options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--out", "no/folder.json"), "no/folder.json"),
        (("--block", "-1"), "--block"),
        (("--shape", "8x8x8"), "multiple of 16"),
        (("--device", "gpu"), "stepgemm: "),
    ],
)
def test_bad_input_is_refused(stepgemm, options, cause):
    assert cause in stepgemm.refuses("trace", 7, *options)

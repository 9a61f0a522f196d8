"""The interactive pages, against what `stepgemm facts` gets from the kernels' own functions."""

import json
import subprocess

import pytest
from conftest import PROGRAM
from selenium.webdriver import Keys

DEFAULTS = {"height": 128, "width": 128, "sms": 132, "band": 16, "cluster": 1}


def facts(topic, **options):
    words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
    return json.loads(subprocess.check_output([PROGRAM, "facts", topic, *words]))


def figure(browser, name):
    return int(browser.find(f"#{name}").text.replace(",", ""))


def enter(browser, **fields):
    for name, value in fields.items():
        field = browser.find(f"[name={name}]")
        if field.tag_name == "input":
            field.send_keys(Keys.CONTROL, "a")
            field.send_keys(Keys.DELETE)
        field.send_keys(str(value))


def assert_shows_tiles(browser, shape, height, width, **options):
    expected = facts("tiles", shape=shape, tile=f"{height}x{width}", **options)
    assert figure(browser, "tiles") == len(expected["tiles"])
    assert figure(browser, "waves") == expected["waves"]
    assert figure(browser, "idle") == expected["idle_sms"]
    last = expected["waves"] - 1
    if last > 0:
        browser.find("#wave").send_keys(Keys.END)
    assert len(browser.each("#sms .idle", "0")) == expected["idle_sms"]
    drawn = "[e.y.baseVal.value, e.x.baseVal.value, e.classList[0], e.textContent.split(': ')[1]]"
    assert browser.each("#matrix rect", drawn) == [
        [
            tile["row"],
            tile["column"],
            "now" if tile["wave"] == last else "done",
            f"SM {tile['block']}, wave {tile['wave'] + 1}",
        ]
        for tile in expected["tiles"]
    ]


@pytest.mark.parametrize(
    ("shape", "changes"),
    [
        ("1x8x16", {}),
        ("4096x4096x4096", {"width": 256}),
        ("1001x2200x512", {"height": 192, "width": 112, "sms": 7, "band": 4}),
        ("2500x1000x512", {"height": 64, "width": 96, "sms": 114, "band": 1}),
        ("384x7168x512", {"cluster": 2}),
        ("1150x520x512", {"width": 24, "sms": 13, "band": 6, "cluster": 2}),
    ],
)
def test_tiles_are_the_schedulers(browser, shape, changes):
    browser.open("explore/tiles.html")
    enter(browser, shape=shape, **changes)
    assert_shows_tiles(browser, shape, **DEFAULTS | changes)


def test_a_preset_is_chosen_by_keyboard(browser):
    browser.open("explore/tiles.html")
    assert figure(browser, "idle") == 20
    enter(browser, sms=3)
    browser.find(".presets button").send_keys(Keys.TAB)
    browser.press(Keys.ENTER)
    assert figure(browser, "idle") == 4
    assert_shows_tiles(browser, "256x7168x7168", **DEFAULTS | {"width": 112})


@pytest.mark.parametrize(
    ("fields", "loads"),
    [
        # 132 tiles reach into the ninth column of 16, or into the fifth row of 28.
        ({"shape": "4096x7168x1024", "width": 256}, "2,048 rows of A and 2,304 of B: 4.46 MB"),
        (
            {"shape": "4096x7168x1024", "width": 256, "band": 1},
            "640 rows of A and 7,168 of B: 8 MB",
        ),
        ({"shape": "130x136x16"}, "130 rows of A and 136 of B: 0.00426 MB"),
    ],
)
def test_a_wave_loads_each_row_once(browser, fields, loads):
    browser.open("explore/tiles.html")
    enter(browser, **fields)
    assert loads in browser.find("#loads").text


def test_the_largest_shape_draws_one_wave(browser):
    browser.open("explore/tiles.html")
    extent = 2**31 - 2048
    enter(browser, height=64, width=8, shape=f"{extent}x{extent}x16")
    tiles = (extent // 64) * (extent // 8)
    assert figure(browser, "tiles") == tiles
    assert figure(browser, "waves") == -(-tiles // 132)
    assert len(browser.each("#matrix rect", "0")) == 132
    browser.find("#wave").send_keys(Keys.END)
    assert len(browser.each("#matrix rect", "0")) == 132 - -tiles % 132


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": "256x7168"}, "Write the shape as MxNxK"),
        ({"shape": "0x8x16"}, "M must be a whole number from 1"),
        ({"shape": "1x12x16"}, "N must be a multiple of 8"),
        ({"shape": f"1x8x{10**30}"}, "K must be a multiple of 16 from 16 to 2,147,482,623"),
        ({"width": 100}, "The tile's width must be a multiple of 8 from 8 to 256"),
        ({"sms": ""}, "The number of SMs must be a whole number from 1"),
        ({"band": 3, "cluster": 2}, "The band must be a multiple of 2"),
        ({"sms": 1, "cluster": 2}, "A cluster of 2 needs 2 SMs"),
    ],
)
def test_bad_input_gets_a_message_in_place_of_an_answer(browser, fields, message):
    browser.open("explore/tiles.html")
    enter(browser, **fields)
    assert message in browser.find("#message").text
    assert not browser.find("#answer").is_displayed()
    browser.find(".presets button").click()
    assert browser.find("#message").text == ""
    assert figure(browser, "tiles") == 112


@pytest.mark.parametrize("swizzle", [0, 32, 64, 128])
def test_banks_are_the_emulators(browser, swizzle):
    browser.open("explore/banks.html")
    browser.find(f"[name=swizzle][value='{swizzle}']").click()
    accesses = browser.each("[name=access]", "e.value")
    assert accesses == ["row", "column", "chunks", "accumulator"]
    for access in accesses:
        browser.find(f"[value={access}]").send_keys(Keys.SPACE)
        expected = facts("banks", swizzle=swizzle, access=access)
        lanes = expected["lanes"]
        assert figure(browser, "conflicts") == expected["conflicts"]
        assert browser.each("#lanes tr", "[...e.cells].map((cell) => cell.textContent)") == [
            [str(value) for value in (index, lane["row"], lane["byte"], lane["offset"])]
            + [", ".join(map(str, lane["banks"]))]
            for index, lane in enumerate(lanes)
        ]
        # Each lane's box begins under the number of its first bank.
        bank_edges = browser.each("#memory .number rect", "e.x.baseVal.value")
        edges = browser.each("#memory .now rect", "e.x.baseVal.value")
        assert edges == [bank_edges[lane["banks"][0]] for lane in lanes]


@pytest.mark.parametrize(
    ("fields", "bits"),
    [
        ({}, 0x4000_0040_0000_0040),
        ({"start": 9248}, 0x4000_0040_0000_0242),  # the 578 of lesson 03
        ({"swizzle": "64", "stride": 512, "start": 2080}, 0x8000_0020_0000_0082),
        ({"swizzle": "32", "stride": 256}, 0xC000_0010_0000_0040),
        ({"swizzle": "None", "leading": 128, "stride": 256}, 0x0000_0010_0008_0040),
        ({"start": 1408, "base": 384}, 0x4006_0040_0000_0058),
    ],
)
def test_a_descriptor_reads_what_the_emulators_does(browser, fields, bits):
    browser.open("explore/descriptors.html")
    enter(browser, **fields)
    assert int(browser.find("#bits").text, 16) == bits
    chunks = facts("descriptor", bits=bits, tile="64x16")["chunks"]
    assert browser.each("#memory .now", "[e.textContent, Number(e.dataset.address)]") == [
        [f"row {chunk['row']}, K {chunk['byte']}", chunk["address"]] for chunk in chunks
    ]


def test_a_descriptor_holds_no_odd_bytes(browser):
    browser.open("explore/descriptors.html")
    enter(browser, start=1030)
    assert "Start must be a multiple of 16 from 0 to 262,128" in browser.find("#message").text


def barriers(browser):
    rows = browser.each("#barriers tr", "[...e.children].map(cell => cell.textContent)")
    return {name.removeprefix("shared."): rest for name, *rest in rows}


def test_the_ring_goes_event_by_event(browser):
    browser.open("explore/ring.html")
    assert barriers(browser)["empty[1]"] == ["0, parity 0", "0 of 4", "0 of 0", "0", ""]
    for _ in range(30):
        browser.find("#next").click()
        if "A copy lands" in browser.find("#happened").text:
            break
    assert barriers(browser)["full[0]"][:4] == ["0, parity 0", "1 of 1", "8,192 of 16,384", "1"]
    browser.find("#back").click()
    assert barriers(browser)["full[0]"][2:4] == ["0 of 16,384", "2"]
    assert not browser.find("#verdict").is_displayed()


CONSUMERS = "consumer 0, consumer 1, consumer 2, consumer 3"


@pytest.mark.parametrize(
    ("removed", "verdict", "barrier", "state"),
    [
        ("nothing", "its result is right", "full[0]", ["3, parity 1", "0 of 1", "0 of 0", "0", ""]),
        (
            "release",
            "deadlock",
            "empty[0]",
            ["0, parity 0", "0 of 4", "0 of 0", "0", "the producer"],
        ),
        (
            "announcement",
            "deadlock",
            "full[0]",
            ["0, parity 0", "0 of 1", "16,384 of 0", "0", CONSUMERS],
        ),
        (
            "copy",
            "deadlock",
            "full[0]",
            ["0, parity 0", "1 of 1", "8,192 of 16,384", "0", CONSUMERS],
        ),
    ],
)
def test_where_the_ring_ends(browser, removed, verdict, barrier, state):
    browser.open("explore/ring.html")
    browser.find(f"[value={removed}]").click()
    browser.find("#end").click()
    assert verdict in browser.find("#verdict").text
    assert barriers(browser)[barrier] == state

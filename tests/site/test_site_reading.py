"""Searching, the themes, narrow screens and the slides, all from file://."""

import base64
import io
import re

import pytest
from conftest import ROOT, Browser, start_firefox
from pypdf import PdfReader
from selenium.webdriver import Keys

PHONE_WIDTH = 360


def test_search_finds_a_lesson(browser):
    browser.open("explore/tiles.html")
    browser.press("/", "multicast")
    lesson = (browser.site / "steps/12_multicast/index.html").as_uri()
    results = ".md-search-result__link", "e.href.split('?')[0]"
    assert browser.wait_until(lambda: lesson in browser.each(*results))


def brightness(browser):
    (colour,) = browser.each("body", "getComputedStyle(e).backgroundColor")
    return int(re.search(r"\d+", colour)[0])


def test_the_theme_follows_the_system_until_it_is_switched(site):
    with start_firefox(dark=True) as driver:
        browser = Browser(driver, site)
        browser.open("index.html")
        assert brightness(browser) < 64
        browser.find("[title='Switch to the light theme']").click()
        assert brightness(browser) == 255
        browser.find(".md-footer__link--next").click()
        assert driver.current_url == (site / "learn/setup.html").as_uri()
        assert brightness(browser) == 255


@pytest.mark.parametrize(
    "page", ["index", "explore/tiles", "explore/banks", "explore/descriptors", "explore/ring"]
)
def test_a_page_fits_a_phone(browser, page):
    # Firefox's window will not shrink so far, so the page goes into a frame.
    frame = f'<iframe src="{page}.html" width="{PHONE_WIDTH}" height="800"></iframe>'
    (browser.site / "phone.htm").write_text(frame)
    browser.open("phone.htm")
    browser.driver.switch_to.frame(0)
    assert browser.each("article, .explorer", "e.scrollWidth <= innerWidth").count(False) == 0
    assert browser.each("html", "e.scrollWidth <= e.clientWidth && innerWidth") == [PHONE_WIDTH]


def slide_in_view(browser):
    tops = browser.each(
        ".slide", "e.getBoundingClientRect().top - deck.getBoundingClientRect().top"
    )
    return next((slide for slide, top in enumerate(tops) if abs(top) < 2), None)


def slide_count():
    return len((ROOT / "docs/teach/slides.md").read_text().split("\n---\n"))


def test_keys_move_through_the_slides(browser):
    browser.open("teach/slides.html")
    last = slide_count() - 1
    moves = [(Keys.LEFT, 0), (Keys.RIGHT, 1), (" ", 2), (Keys.END, last), (Keys.PAGE_DOWN, last)]
    for key, slide in [*moves, (Keys.UP, last - 1)]:
        browser.press(key)
        assert slide_in_view(browser) == slide
    browser.press("f")
    browser.wait_until(lambda: browser.each(":fullscreen", "e.id") == ["deck"])
    browser.wait_until(lambda: slide_in_view(browser) == last - 1)
    browser.press(Keys.HOME)
    assert slide_in_view(browser) == 0
    browser.press("f")
    browser.wait_until(lambda: not browser.each(":fullscreen", "e.id"))


def test_every_slide_fits(browser):
    browser.open("teach/slides.html")
    too_full = "e.scrollHeight > e.clientHeight + 1 && e.textContent"
    assert browser.each(".slide > div", too_full) == [False] * slide_count()


def test_no_slide_shrinks_beyond_what_a_back_row_can_read(browser):
    browser.open("teach/slides.html")
    share_of_width = "parseFloat(getComputedStyle(e).fontSize) / deck.clientWidth"
    assert min(browser.each(".slide > div", share_of_width)) > 0.016


def test_each_slide_prints_on_a_page(browser):
    browser.open("teach/slides.html")
    pdf = base64.b64decode(browser.driver.print_page())
    pages = PdfReader(io.BytesIO(pdf)).pages
    assert len(pages) == slide_count()
    assert all(page.mediabox.width > page.mediabox.height for page in pages)


def test_a_link_to_where_a_page_was_still_leads_to_its_heading(browser):
    browser.driver.get((browser.site / "emulator.html").as_uri() + "#faults")
    moved = (browser.site / "reference/emulator.html").as_uri() + "#faults"
    browser.wait_until(lambda: browser.driver.current_url == moved)

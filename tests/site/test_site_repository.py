"""The repository's own Markdown, read as GitHub reads it."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from conftest import ROOT
from documents import Document
from markdown_it import MarkdownIt

NOT_SOURCES = re.compile(r"\..*|build(-.*)?|exercises|shared")
FOLDERS = [path for path in ROOT.iterdir() if not NOT_SOURCES.fullmatch(path.name)]


def sources(pattern):
    nested = [file for folder in FOLDERS for file in folder.rglob(pattern)]
    return sorted([*ROOT.glob(pattern), *nested])


@cache
def rendered(page):
    return Document(MarkdownIt().enable("table").render(page.read_text()))


def anchors(page):
    found, seen = set(rendered(page).ids), Counter()
    for heading in rendered(page).headings:
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return found


def broken_links(page):
    broken = []
    for link in rendered(page).links + rendered(page).loads:
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = page.parent / unquote(parts.path) if parts.path else page
        if (target / "README.md").exists():
            target /= "README.md"
        has_anchor = parts.fragment and target.suffix == ".md"
        if not target.exists() or (has_anchor and unquote(parts.fragment) not in anchors(target)):
            broken.append(link)
    return broken


def test_every_relative_link_works():
    pages = sources("*.md")
    assert ROOT / "README.md" in pages and ROOT / "steps/01_naive/README.md" in pages
    broken = {str(page.relative_to(ROOT)): broken_links(page) for page in pages}
    assert {page: links for page, links in broken.items() if links} == {}


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "a.md").write_text("# `K` and N\n\n# `K` and N\n")
    page = tmp_path / "b.md"
    page.write_text("[](a.md#k-and-n-1) [](a.md#m) [](c.md) [](#b) ![](d.svg) `[](e.md)`")
    assert broken_links(page) == ["a.md#m", "c.md", "#b", "d.svg"]


@pytest.mark.parametrize("page", ["README.md", "docs/**/*.md", "steps/*/*.md"])
def test_the_site_finds_the_same_structure_as_github(site, page):
    """Python-Markdown is fussier about blank lines and indentation, and says nothing of it."""
    for file in ROOT.glob(page):
        name = str(file.relative_to(ROOT).with_suffix(".html"))
        name = name.removeprefix("docs/").replace("README", "index")
        article = re.search(r"(?s)<article.*</article>", (site / name).read_text())[0]
        if 'id="settings"' in article:
            continue
        shown = Document(article.partition('id="the-whole-diff"')[0])
        for tag in ("li", "tr", "pre", "img", "details", "strong"):
            assert shown.tags[tag] == rendered(file).tags[tag], f"<{tag}> in {file}"


def test_every_named_format_is_listed():
    files = [file for kind in ("*.cpp", "*.py") for file in sources(kind)]
    writers = [file for file in files if not file.is_relative_to(ROOT / "tests")]
    named = {
        name
        for file in writers + sources("*.json") + sources("*.csv")
        for name in re.findall(r'(?:"|# |format: )(stepgemm-[a-z-]*[a-z])[" ]', file.read_text())
    }
    assert "stepgemm-results" in named
    listed = re.findall(
        r"`(stepgemm-[a-z-]+)`", (ROOT / "docs/reference/file-formats.md").read_text()
    )
    assert named == set(listed)

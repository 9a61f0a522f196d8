"""What MkDocs calls. The repository's pages are written for GitHub, and become the site's here."""

import json
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

from dialect import from_github
from pages import Pages, step_folders
from recordings import ring_script

WEBSITE = Path(__file__).parents[1]
STEPS_IN_NAV = {"Steps": "steps/"}
SLIDES = "teach/slides.md"
RING = "explore/ring.md"
FORWARD = """<!doctype html>
<title>Moved</title>
<script>location.replace("{0}" + location.hash)</script>
<a href="{0}">This page has moved.</a>
"""
EXPLORER = re.compile(r'<p id="explorer">.*?</p>', re.DOTALL)


def root_of(config: MkDocsConfig) -> Path:
    return Path(config.docs_dir).parent


def on_config(config: MkDocsConfig) -> None:
    steps = [
        {folder.name.replace("_", " "): f"steps/{folder.name}/index.md"}
        for folder in step_folders(root_of(config))
    ]
    config.nav = [
        {"Steps": steps} if section == STEPS_IN_NAV else section for section in config.nav or []
    ]


def on_files(files: Files, config: MkDocsConfig) -> None:
    pages = Pages(root_of(config))
    for uri, content in pages.gather().items():
        if written := files.get_file_from_path(uri):
            files.remove(written)
        # The navigation must name every page of docs/, but the others are reached by their links.
        inclusion = InclusionLevel.INCLUDED if written else InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, uri, content=content, inclusion=inclusion))
    shim = search_shim(files)
    files.append(File.generated(config, config.extra["polyfills"][0], content=shim))
    if files.get_file_from_path(RING):
        runs = ring_script(root_of(config))
        files.append(File.generated(config, "assets/ring-recordings.js", content=runs))
    # Links to the site of earlier releases name a page without its reader's folder.
    for page in Path(config.docs_dir).glob("*/*.md"):
        forward = FORWARD.format(f"{page.parent.name}/{page.stem}.html")
        files.append(File.generated(config, f"{page.stem}.html", content=forward))


def search_shim(files: Files) -> str:
    """A browser starts no worker from file://, but does start one from a string."""
    (worker,) = (file for file in files if re.search(r"workers/search\..*\.js$", file.src_uri))
    return f"""window.Worker = class extends Worker {{
  constructor() {{
    const source = {json.dumps(worker.content_string)};
    super(URL.createObjectURL(new Blob([source], {{ type: "text/javascript" }})));
  }}
}};
"""


def on_page_markdown(markdown: str, **_: object) -> str:
    return from_github(markdown)


def on_page_content(html: str, page: Page, **_: object) -> str:
    if page.file.src_uri == SLIDES:
        page.meta["hide"] = ["navigation", "toc"]
        slides = "".join(
            f'<section class="slide"><div>{slide}</div></section>' for slide in html.split("<hr />")
        )
        return (WEBSITE / "slides.html").read_text().replace("<!-- slides -->", slides)
    if EXPLORER.search(html):
        page.meta["hide"] = ["toc"]
        explorer = (WEBSITE / f"{page.file.name}.html").read_text()
        return EXPLORER.sub(lambda _: explorer, html)
    return html

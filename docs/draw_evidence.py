"""Redraw evidence.png from the sample API: `make picture`. It needs Chromium on PATH."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from graphify_integrations import ToolGraph, explain

DOCS = Path(__file__).parent
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    """Start a headless Chromium that makes no requests of its own."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


def main() -> None:
    """Draw one request that shows a producer, a lost point and the verdict."""
    graph = ToolGraph.from_url(DOCS.parent / "examples" / "commerce.yaml")
    report = explain(graph, "cancel the order that came in this morning", top_k=3)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 904, "height": 300}, device_scale_factor=1.5)
        page.set_content(report.to_html())
        page.screenshot(path=DOCS / "evidence.png", full_page=True)


if __name__ == "__main__":
    main()

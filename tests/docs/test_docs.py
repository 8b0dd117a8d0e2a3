"""The Python in README.md and docs/ runs, and prints what the page says it prints."""

import ast
import asyncio
import inspect
import io
import re
import shutil
import sys
import types
from contextlib import redirect_stdout
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]

PIECE = re.compile(
    r"^<!-- setup[ \t]*\n(?P<setup>.*?)-->"
    r"|(?P<skip>^<!-- not run: [^\n]+-->\s*)?"
    r"^(?P<fence>```+)(?P<language>[^\n]*)\n(?P<code>.*?)^(?P=fence)[ \t]*$"
    r"(?:\s*^```text\n(?P<output>.*?)^```[ \t]*$)?",
    re.MULTILINE | re.DOTALL,
)


def blocks(text):
    """Yield the lines before each block to run, its code, and its expected output or None."""
    for piece in PIECE.finditer(text):
        part = "code" if piece["setup"] is None else "setup"
        if part == "setup" or (piece["language"].strip() == "python" and not piece["skip"]):
            yield text.count("\n", 0, piece.start(part)), piece[part], piece["output"]


def lines(text):
    return [line.rstrip() for line in text.strip().splitlines()]


def run_page(text, filename, namespace):
    for offset, source, expected in blocks(text):
        # The padding makes a traceback name the page's own line.
        code = compile("\n" * offset + source, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        with redirect_stdout(io.StringIO()) as printed:
            result = eval(code, namespace)
            if inspect.iscoroutine(result):
                asyncio.run(result)
        if expected is not None:
            assert lines(printed.getvalue()) == lines(expected), f"{filename}:{offset}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(blocks(page.read_text(encoding="utf-8")))],
    ids=lambda page: page.name,
)
@pytest.mark.filterwarnings("ignore:Skipped 1 damaged run")  # which one example shows
def test_page_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "tests" / "integrations")  # for the stand-in provider
    # Dataclasses and pydantic look a class's module up by its name.
    module = types.ModuleType("docs_page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    run_page(page.read_text(encoding="utf-8"), str(page), vars(module))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_reaches_its_file_and_heading():
    links = [
        (page, path, anchor)
        for page in PAGES
        for path, anchor in re.findall(
            r"\]\(([\w./-]*)(?:#([\w-]+))?\)", PIECE.sub("", page.read_text(encoding="utf-8"))
        )
    ]
    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name}: {path}"
        assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


SAMPLE = """
<!-- setup
word = "hidden"
-->
```python
import asyncio
await asyncio.sleep(0)
print(word)
```

```text
hidden
```

<!-- not run: it needs a key -->
```python
raise RuntimeError
```

```sh
not python
```

```python
word += "!"
```
"""


def test_blocks_share_a_namespace_and_skipped_ones_do_not_run():
    namespace = {}
    run_page(SAMPLE, "sample.md", namespace)
    assert namespace["word"] == "hidden!"


def test_wrong_output_fails_and_names_the_line():
    with pytest.raises(AssertionError, match=r"sample\.md:5"):
        run_page(SAMPLE.replace("```text\nhidden", "```text\nshown"), "sample.md", {})


def test_a_block_that_raises_fails():
    with pytest.raises(RuntimeError):
        run_page(SAMPLE.replace("<!-- not run: it needs a key -->", ""), "sample.md", {})

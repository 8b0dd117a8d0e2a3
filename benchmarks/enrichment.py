"""Enrichment, measured with recorded replies. `python -m benchmarks.enrichment --help`."""

import argparse
from pathlib import Path

from benchmarks.suites import DEFAULT_FOLDER, LABELS, Suite, find_suites
from graphify_core.enrichment.batches import batch_size, batches
from graphify_core.enrichment.prompts import enrichment_prompt

# The suites that have recordings, and the languages that each was enriched in.
LANGUAGES = {
    "box": ("en",),
    "github_mcp": ("en",),
    "mixed_servers": ("en",),
    "clinc150": ("en",),
    "metatool": ("en",),
    "massive": ("en", "es"),
    "airflow": ("en",),
}


def write_prompts(suite: Suite, folder: Path) -> None:
    """Write the prompts that `enrich` sends for a suite, as SUITE/NNN.txt."""
    languages = LANGUAGES[suite.name]
    (folder / suite.name).mkdir(parents=True, exist_ok=True)
    for number, batch in enumerate(
        batches(suite.graph().tools.values(), batch_size(len(languages)))
    ):
        prompt = enrichment_prompt(batch, languages)
        (folder / suite.name / f"{number:03}.txt").write_text(prompt, encoding="utf-8")


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--write-prompts", type=Path, metavar="FOLDER", required=True)
    args = parser.parse_args()
    for suite in (*find_suites(args.suites), *find_suites(LABELS, args.suites.parent)):
        if suite.name in LANGUAGES:
            write_prompts(suite, args.write_prompts)


if __name__ == "__main__":
    main()

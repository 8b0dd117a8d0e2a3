"""Finding labelled suites: a catalog with its requests."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from graphify_core.evaluation import LabelledRequest, read_requests
from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import GraphOptions
from graphify_core.model.errors import SourceError

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "suites"
LABELS = Path(__file__).resolve().parent / "labels"
# More requests for the catalog of mixed_servers: `mixed_fit` to fit on, and `mixed_check`.
SERVER_LABELS = LABELS / "servers"
REAL_APIS = ("gitea", "square", "box", "docker", "github_mcp")
# The suites that the weights were fitted on. Figures on them flatter our ranking.
TRAINING = (
    *REAL_APIS,
    *("bfcl", "functionchat_ko", "metatool", "nestful"),
    *("restbench_tmdb", "seal_tools", "socbench_d", "toollinkos"),
    "mixed_fit",
)
FIRST = 300

_CATALOGS = ("openapi.json", "openapi.yaml", "tools.json")


@dataclass(frozen=True, slots=True)
class Suite:
    """A folder of labelled requests, and the catalog that they are for."""

    folder: Path
    catalog: Path

    @property
    def name(self) -> str:
        """The folder's name."""
        return self.folder.name

    @property
    def is_validation(self) -> bool:
        """Whether it is in the validation set, whose means may be read but not its failures."""
        return self.folder.resolve().parent == LABELS

    def graph(self, **options: Unpack[GraphOptions]) -> ToolGraph:
        """Build the catalog's graph."""
        return ToolGraph.from_url(self.catalog, **options)

    def requests(self, part: str = "queries", limit: int | None = FIRST) -> list[LabelledRequest]:
        """Return the first requests of `queries`, `followups` or `no_tool`; none if it is absent.

        Requests with no relevant tool are among them.
        """
        path = self.folder / f"{part}.jsonl"
        return read_requests(path)[:limit] if path.is_file() else []


def find_suites(folder: Path = DEFAULT_FOLDER, shared: Path = DEFAULT_FOLDER.parent) -> list[Suite]:
    """Return the suites in a folder by name, or the folder itself if it is one.

    A suite holds `queries.jsonl` and either its catalog or `catalog.txt`, the path of its catalog
    relative to `shared`. So `find_suites(LABELS)` gives the validation set.

    Raises:
        SourceError: There is no suite, or one has no catalog.
    """
    files = [*folder.glob("queries.jsonl"), *sorted(folder.glob("*/queries.jsonl"))]
    if not files:
        raise SourceError(f"{folder} holds no suite: a folder with a catalog and queries.jsonl.")
    return [Suite(file.parent, find_catalog(file.parent, shared)) for file in files]


def find_catalog(folder: Path, shared: Path) -> Path:
    """Return the catalog that a folder holds or points to, or raise `SourceError`."""
    choices = [folder / name for name in _CATALOGS]
    if (pointer := folder / "catalog.txt").is_file():
        choices = [shared / pointer.read_text(encoding="utf-8-sig").strip()]
    for choice in choices:
        if choice.is_file():
            return choice
    raise SourceError(f"{folder} has no catalog. Expected {' or '.join(map(str, choices))}.")

"""The options that say which catalog a command works on."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

import click

from graphify_integrations.cli.output import activity, say

if TYPE_CHECKING:
    from graphify_core.feedback.store import FeedbackStore
    from graphify_core.graph import ToolGraph
    from graphify_core.model.catalog import Notice

_NOTICES_SHOWN = 5


def _headers(_context: object, _option: object, given: Sequence[str]) -> dict[str, str]:
    parts = [each.partition(":") for each in given]
    if not all(name.strip() and colon for name, colon, _ in parts):
        raise click.BadParameter("write it as 'Name: value'.")  # the text may be a secret
    return {name.strip(): value.strip() for name, _, value in parts}


Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_source_option = functools.partial(
    click.option,
    "-s",
    "--source",
    "locations",
    metavar="SRC",
    multiple=True,
    help="An OpenAPI description, a tool list or a saved collection, as a path or a URL. "
    "Repeat it to join several.",
)
_store_option = click.option(
    "--store",
    metavar="FILE|URL",
    help="Use this feedback store's promoted suggestions, in place of any in a collection.",
)
# Each option fills the field of `Sources` that has its name.
_OPTIONS = (
    click.option(
        "--header",
        "headers",
        metavar="'NAME: VALUE'",
        multiple=True,
        callback=_headers,
        help="An HTTP header for every URL source. Repeatable.",
    ),
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=30,
        show_default=True,
        help="The time allowed for each URL.",
    ),
    click.option(
        "--allow-ref",
        "allow_refs",
        metavar="FOLDER|URL",
        multiple=True,
        help="A further place that a $ref may reach. Repeatable.",
    ),
    click.option(
        "--overlay",
        "overlays",
        metavar="FILE",
        multiple=True,
        help="Your corrections to the catalog, as YAML or JSON. Repeatable.",
    ),
    click.option(
        "--vocabulary",
        metavar="FILE",
        help="Your own phrases, and the catalog words that they stand for.",
    ),
    click.option(
        "--embedding",
        type=click.Choice(["local"]),
        help="Add the embedding signal, from a small model that is downloaded once.",
    ),
    click.option("--all-notices", is_flag=True, help="List all that was skipped or repaired."),
)


@dataclass(frozen=True, slots=True)
class Sources:
    """The source options, as given."""

    locations: tuple[str, ...]
    headers: dict[str, str]
    timeout: float
    allow_refs: tuple[str, ...]
    overlays: tuple[str, ...]
    vocabulary: str | None
    embedding: Literal["local"] | None
    all_notices: bool
    store: str | None

    @property
    def side_files(self) -> tuple[str | None, ...]:
        """The files that are read besides the catalogs."""
        return (
            *self.overlays,
            self.vocabulary,
            self.store and self.store.removeprefix("sqlite:///"),
        )

    @property
    def files(self) -> tuple[str | None, ...]:
        """Everything that is read."""
        return (*self.locations, *self.side_files)

    def load(self) -> "ToolGraph":
        """Build the graph, and report what was skipped or repaired."""
        with activity("Starting") as progress:
            from graphify_core.graph import ToolGraph

            graph = ToolGraph.from_url(
                self.locations,
                headers=self.headers,
                timeout=self.timeout,
                allow_refs=self.allow_refs,
                overlay=self.overlays,
                vocabulary=self.vocabulary,
                embedding=self.embedding,
                progress=progress,
            )
        self._report(graph.notices)
        return graph if self.store is None else graph.with_learning(open_store(self.store))

    def _report(self, notices: Sequence["Notice"]) -> None:
        shown = notices if self.all_notices else notices[:_NOTICES_SHOWN]
        for notice in shown:
            say(f"Notice: {notice}".replace("to allow_refs", "with --allow-ref"))
        if rest := len(notices) - len(shown):
            say(f"Notice: and {rest:,} more; --all-notices lists them.")


def open_store(location: str) -> "FeedbackStore":
    """Open a store until the command ends. A mistyped path is an error, not a new store."""
    from graphify_core.feedback.store import FeedbackStore

    return click.get_current_context().with_resource(FeedbackStore(location, create=False))


def source_options_with(store_option: Decorator, *, required: bool) -> Decorator:
    """Return a decorator that gives a command the source options, together, as `sources`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            sources = Sources(**{field.name: values.pop(field.name) for field in fields(Sources)})
            return command(sources=sources, **values)

        wrapped: Callable[..., Any] = gathered
        for option in reversed((_source_option(required=required), store_option, *_OPTIONS)):
            wrapped = option(wrapped)
        return wrapped

    return decorate


source_options = source_options_with(_store_option, required=True)

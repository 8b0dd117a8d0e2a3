"""An index as JSON data, so that opening a collection need not analyse its tools again."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import astuple
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import Stemmer
from numpy.typing import NDArray

from graphify_core.analysis.tokenizer import ANALYZER_VERSION
from graphify_core.index.catalog_words import CatalogWords
from graphify_core.index.forward import ForwardIndex
from graphify_core.index.index import Index
from graphify_core.index.postings import Postings
from graphify_core.model.collection import Settings
from graphify_core.model.facts import Facts, IdForm
from graphify_core.model.tool import ContractField

Json = dict[str, Any]

_FORWARD_ARRAYS = ("tokens", "lengths", "parts", "tool_ids")
_POSTINGS_ARRAYS = ("tool_starts", "term_ids", "values")
# The folders whose code and word lists decide what an index holds.
_INDEXING_FOLDERS = ("analysis", "ingest/semantics", "index")


@cache
def fingerprint() -> str:
    """Identify the code that builds an index. An index saved by other code is built again."""
    checksum, pending = 0, [files("graphify_core").joinpath(each) for each in _INDEXING_FOLDERS]
    while pending:
        for entry in sorted(pending.pop().iterdir(), key=lambda entry: entry.name):
            if entry.is_dir():
                pending.append(entry)
            elif entry.name.endswith((".py", ".tsv")):
                checksum = zlib.crc32(entry.read_bytes(), checksum)
    return f"analyzer {ANALYZER_VERSION}, stemmer {Stemmer.version()}, code {checksum:08x}"


def encode_index(index: Index) -> Json:
    """Return all of an index but its tools."""
    fields: dict[ContractField, int] = {}  # catalogs repeat the same few fields

    def numbered(contract: Sequence[ContractField]) -> list[int]:
        return [fields.setdefault(field, len(fields)) for field in contract]

    facts: Json = {key: [each[n] for each in index.facts] for n, key in enumerate(Facts._fields)}
    facts |= {key: list(map(numbered, facts[key])) for key in ("consumes", "produces")}
    return {
        "fingerprint": fingerprint(),
        "facts": facts,
        "fields": list(map(astuple, fields)),
        "catalog_words": index.expander.words._asdict(),
        "terms": list(index.postings.terms),
        "words": index.forward.words,
        **{key: _encode(getattr(index.postings, key)) for key in _POSTINGS_ARRAYS},
        **{key: _encode(getattr(index.forward, key)) for key in _FORWARD_ARRAYS},
    }


def decode_index(data: Json, tools: Sequence[Json], settings: Settings) -> Index:
    """Return the index that `encode_index` was given."""
    field = [ContractField(*each) for each in data["fields"]].__getitem__
    facts = dict(data["facts"])
    for key in ("depends_on", "other_actions"):
        facts[key] = map(tuple, facts[key])
    facts["id_forms"] = [tuple(map(IdForm._make, forms)) for forms in facts["id_forms"]]
    for key in ("consumes", "produces"):
        facts[key] = [tuple(map(field, numbers)) for numbers in facts[key]]
    words, arrays = data["words"], [data[key] for key in _FORWARD_ARRAYS]
    return Index(
        tools,
        list(map(Facts, *(facts[key] for key in Facts._fields))),
        lambda: ForwardIndex(words, *map(_decode, arrays)),
        Postings(data["terms"], *(_decode(data[key]) for key in _POSTINGS_ARRAYS)),
        CatalogWords(**data["catalog_words"]),
        settings,
    )


def _encode(array: NDArray[Any]) -> Json:
    packed = b64encode(zlib.compress(array.tobytes(), 3)).decode()
    return {"dtype": array.dtype.str, "shape": array.shape, "zlib_base64": packed}


def _decode(data: Json) -> NDArray[Any]:
    raw = zlib.decompress(b64decode(data["zlib_base64"]))
    return np.frombuffer(raw, data["dtype"]).reshape(data["shape"])

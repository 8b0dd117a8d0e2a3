"""The local model: all-MiniLM-L6-v2, quantised to 23 MB, on ONNX Runtime."""

import json
import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from graphify_core.index.embedding.cache import Vectors, stored
from graphify_core.model.errors import needs_extra

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# With a commit named, the hub is not asked again once the files are on the disk.
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS = "onnx/model_quantized.onnx"
_SIZE = 384


def check_installed() -> None:
    """Import the extra's packages.

    Raises:
        MissingExtraError: One is not installed.
    """
    # ONNX Runtime reports usage to its maker unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with needs_extra("embeddings"):
        for package in ("huggingface_hub", "onnxruntime", "tokenizers"):
            import_module(package)


def embed_documents(texts: list[str]) -> list[Vectors]:
    """Return the vectors of tools' texts, through the cache on disk."""
    load_model()  # even if all are cached, so that no request waits for a download
    return stored(f"{REPOSITORY}@{REVISION}/{WEIGHTS}", _SIZE, texts, embed_query)


def embed_query(text: str) -> Vectors:
    """Return the mean of a text's token vectors, over its first 128 tokens."""
    # One text at a time: a quantised model scales by the whole batch, so a tool's vector would
    # depend on its neighbours.
    tokenizer, session = load_model()
    ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    vector: Vectors = session.run(None, inputs)[0][0].mean(axis=0)
    return vector


@cache
def load_model() -> tuple[Any, Any]:
    """Return the tokenizer and the session, downloading their files on first use."""
    check_installed()
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    settings, model = (
        hf_hub_download(REPOSITORY, name, revision=REVISION) for name in ("tokenizer.json", WEIGHTS)
    )
    unpadded = {**json.loads(Path(settings).read_bytes()), "padding": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(unpadded))
    if hasattr(tokenizer, "compile"):  # from tokenizers 1.0, only the compiled form encodes
        tokenizer = tokenizer.compile()
    options = SessionOptions()
    options.intra_op_num_threads = 1  # the texts are short, and idle threads would spin
    return tokenizer, InferenceSession(model, options, providers=["CPUExecutionProvider"])

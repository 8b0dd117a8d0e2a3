"""What a tool does, to what, and with which fields, derived without a model."""

from graphify_core.ingest.semantics.derive import derive

__all__ = ["derive"]

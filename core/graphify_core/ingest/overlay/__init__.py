"""The overlay: a user's corrections to a catalog that they do not own."""

from graphify_core.ingest.overlay.apply import apply_corrections, apply_overlay
from graphify_core.ingest.overlay.document import Generation, Overlay, OverlaySource, read_overlays
from graphify_core.ingest.overlay.text import merged, overlay_text

__all__ = [
    "Generation",
    "Overlay",
    "OverlaySource",
    "apply_corrections",
    "apply_overlay",
    "merged",
    "overlay_text",
    "read_overlays",
]

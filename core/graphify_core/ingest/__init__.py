"""From a file or a list of tools to a collection: loading, overlays and derived metadata."""

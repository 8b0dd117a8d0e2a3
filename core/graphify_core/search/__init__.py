"""Searching an index. Start with `pipeline.py`, which lists the stages in `stages/`."""

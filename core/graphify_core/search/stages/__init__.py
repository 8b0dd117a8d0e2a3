"""The built-in stages, one file each. `search/pipeline.py` gives their order."""

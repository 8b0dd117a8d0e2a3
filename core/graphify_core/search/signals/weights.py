"""The points that one unit of each feature is worth."""

import json
from importlib.resources import files

Weights = dict[str, dict[str, float]]

WEIGHTS: Weights = json.loads(files(__package__).joinpath("weights.json").read_bytes())

"""The one ranker, stage by stage."""

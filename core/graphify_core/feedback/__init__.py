"""Learning from outcomes: recorded in a store, reviewed, and only then applied to a graph."""

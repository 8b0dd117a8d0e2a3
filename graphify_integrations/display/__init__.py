"""View models made from plain JSON results, and the renderers that draw them."""

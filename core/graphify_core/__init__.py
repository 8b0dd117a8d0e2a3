"""The framework-neutral core: catalogs in, ranked and explained tools out."""

"""Explainable tool retrieval for LangChain and LlamaIndex agents."""

# The public names are listed in `_public.py`: add new ones there. They are imported on first use,
# because the command line lives in this package and its help should not wait for NumPy.

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphify_integrations._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        public = _import_module("graphify_integrations._public")
        if name == "__all__" or name in public.__all__:
            return getattr(public, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})

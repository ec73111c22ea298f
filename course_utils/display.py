"""Lets a value show itself through a view, which belongs to a later stage than it does."""

from functools import singledispatch
from typing import Any


@singledispatch
def bundle(value: Any) -> dict[str, Any]:
    """A value's text and HTML by MIME type. `default_views` registers each kind of value."""
    raise TypeError(f"There is no view of a {type(value).__name__}.")


class Displayed:
    def __repr__(self) -> str:
        return bundle(self)["text/plain"]

    def _repr_html_(self) -> str:
        return bundle(self)["text/html"]

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return bundle(self)

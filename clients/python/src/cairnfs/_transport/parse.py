"""Turns JSON into the dataclasses of `cairnfs.models`."""

import dataclasses
import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def parse(model: type[T], value: Any) -> T:
    """Builds a model from JSON. Unknown fields are ignored, and absent ones get their defaults."""
    return cast(T, _parser(cast(Any, model))(value))


@cache
def _parser(model: Any) -> Callable[[Any], Any]:
    if isinstance(model, UnionType):
        present = _parser(get_args(model)[0])
        return lambda value: None if value is None else present(value)
    if get_origin(model) is list:
        item = _parser(get_args(model)[0])
        return lambda values: [item(value) for value in values or ()]
    if model is datetime:
        return _time
    if isinstance(model, type) and dataclasses.is_dataclass(model):
        hints = get_type_hints(model).items()
        # A name that is a keyword ends in `_`, as `from_` does.
        fields = [(name, name.removesuffix("_"), _parser(hint)) for name, hint in hints]
        return lambda value: model(
            **{name: read(value[key]) for name, key, read in fields if key in value}
        )
    return lambda value: value


def _time(text: str) -> datetime:
    # Python 3.10 reads neither `Z` nor a fraction of any length.
    text = re.sub(r"\.(\d+)", lambda digits: f".{digits[1]:0<6.6}", text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))

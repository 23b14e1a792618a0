"""Turns Python values into a command's arguments."""

from __future__ import annotations

import datetime
import keyword
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

from ._errors import UsageError

Path = Union[str, os.PathLike[str]]
Value = Union[Path, int, float]
Values = Union[Value, Mapping[str, Value], Iterable[Union[Value, Mapping[str, Value]]]]
Input = Union[Path, int, Iterable[Union[Path, int]]]
Moment = Union[str, datetime.date]
Flag = dict[str, Any]


def keyword_of(flag_name: str) -> str:
    name = flag_name.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


def input_words(command: str, inputs: Iterable[object]) -> list[bytes]:
    words = []
    for given in inputs:
        items = _items_of(given)
        if not items:
            # Else a pattern that matches no file would quietly ask Slurm instead.
            raise UsageError(f"{command}() was given an empty list of inputs")
        words += [_word(f"an input of {command}()", item) for item in items]
    return words


def option_words(command: str, flags: Iterable[Flag], given: Mapping[str, object]) -> list[tuple[str, bytes]]:
    by_keyword = {keyword_of(name): flag for flag in flags for name in flag["names"]}
    words = []
    for name, value in given.items():
        if name not in by_keyword:
            raise TypeError(f"{command}() got an unexpected keyword argument '{name}'")
        if value is not None:
            flag = by_keyword[name]
            words += [(flag["names"][0], word) for word in _flag_words(name, flag["kind"], value)]
    return words


def _flag_words(name: str, kind: str, value: object) -> list[bytes]:
    if kind == "switch":
        if value not in (True, False):
            raise TypeError(f"{name} takes True or False, not {value!r}")
        return [b"true" if value else b"false"]
    if kind != "several":
        return [_word(name, value)]
    words = [_word(name, item) for item in _items_of(value)]
    if not words:
        # Else a filter that names nobody would pass everybody.
        raise UsageError(f"{name} is empty; leave it out, or give None")
    return words


def _items_of(value: object) -> list[object]:
    is_one = isinstance(value, (str, bytes, os.PathLike, Mapping))
    return list(value) if isinstance(value, Iterable) and not is_one else [value]


def _word(name: str, value: object) -> bytes:
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsencode(value)
    if isinstance(value, Mapping):
        return b",".join(_word(name, key) + b"=" + _word(name, item) for key, item in value.items())
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="seconds").encode()
    if isinstance(value, (datetime.date, datetime.tzinfo, numbers.Real)) and not isinstance(value, bool):
        return str(value).encode()
    raise TypeError(f"{name} cannot be a {type(value).__name__}")

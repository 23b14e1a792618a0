"""Copies a table's Arrow buffers into pandas, which cannot read them itself unless PyArrow is installed."""

from __future__ import annotations

import ctypes
import json
from typing import Any

import numpy
import pandas

from ._library import library, take_text


def frame_of(call: int, layout: dict[str, Any]) -> pandas.DataFrame:
    columns = {
        column["name"]: _column(call, index, column["type"], layout["rows"], layout["zone"])
        for index, column in enumerate(layout["columns"])
    }
    return pandas.DataFrame(columns, copy=False)


def _column(call: int, index: int, kind: str, rows: int, zone: str) -> Any:
    def buffer(of_values: bool, size: int, dtype: str) -> Any:
        address = library.sextant_table_buffer(call, index, of_values)
        return numpy.frombuffer((ctypes.c_char * size).from_address(address) if size else b"", dtype)

    def bits(of_values: bool) -> Any:
        packed = buffer(of_values, (rows + 7) // 8, "uint8")
        return numpy.unpackbits(packed, count=rows, bitorder="little").view(bool)

    if kind == "text":
        places = numpy.empty(rows, "int64")
        texts = json.loads(take_text(library.sextant_table_texts(call, index, places.ctypes.data)))
        # The empty text lets pandas choose its own type for text, even if no row is known. -1 picks the None.
        return pandas.Series([*texts, "", None]).array.take(places)
    unknown = ~bits(of_values=False)
    if kind == "boolean":
        return pandas.arrays.BooleanArray(bits(of_values=True), unknown)
    values = buffer(True, 8 * rows, {"real": "float64", "integer": "int64", "instant": "M8[s]"}[kind]).copy()
    if kind == "integer":
        return pandas.arrays.IntegerArray(values, unknown)
    values[unknown] = numpy.nan if kind == "real" else numpy.datetime64("NaT", "s")
    return (
        values if kind == "real" else pandas.DatetimeIndex(values).tz_localize("UTC").tz_convert(zone).array
    )

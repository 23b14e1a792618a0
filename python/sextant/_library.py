"""Loads libsextant, and declares the functions of src/sextant/api/python_bridge.cpp.

ctypes releases the GIL during each of them.
"""

from __future__ import annotations

import ctypes
import json
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any


def _library_path() -> str:
    # The command and this module share one library under the prefix, which is some folder above this file.
    for prefix in Path(__file__).absolute().parents:
        for folder in ("libexec/sextant/lib", "lib"):
            # The plain name sorts first. It links to the release installed last, and others may remain.
            for path in sorted((prefix / folder).glob("libsextant.so*")):
                return str(path)
    raise ImportError(f"libsextant is in no lib folder above {__file__}; install Sextant with pip")


library = ctypes.CDLL(_library_path())

_PROTOTYPES: dict[str, list[Any]] = {
    "text_data": [c_void_p, c_void_p, POINTER(c_size_t)],
    "text_free": [None, c_void_p],
    "describe": [c_void_p],
    "call_new": [c_void_p, POINTER(c_char_p), c_size_t, c_bool],
    "call_free": [None, c_void_p],
    "call_run": [c_void_p, c_void_p],
    "call_stop": [None, c_void_p],
    "call_text": [c_void_p, c_void_p, c_bool],
    "table_rows": [c_void_p, c_void_p, c_size_t, c_size_t],
    "table_texts": [c_void_p, c_void_p, c_size_t, c_void_p],
    "table_buffer": [c_void_p, c_void_p, c_size_t, c_bool],
}
for _name, (_result, *_arguments) in _PROTOTYPES.items():
    _function = getattr(library, f"sextant_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


def take_text(text: int | None) -> str:
    """Reads and frees a text that the library has made."""
    if text is None:
        raise MemoryError
    try:
        size = c_size_t()
        data = library.sextant_text_data(text, size)
        return str((ctypes.c_char * size.value).from_address(data), "utf-8", "surrogateescape")
    finally:
        library.sextant_text_free(text)


def arrow_capsule(call: int) -> object:
    # Unlike the others, this keeps the GIL.
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_void_p, c_void_p)
    make = prototype(("sextant_table_capsule", library))
    return make(call, ctypes.pythonapi.PyCapsule_New, ctypes.pythonapi.PyCapsule_GetPointer)


_description = json.loads(take_text(library.sextant_describe()))
VERSION: str = _description["version"]
# For each command its summary, and its flags as the command line declares them.
COMMANDS: dict[str, dict[str, Any]] = _description["commands"]

"""Makes a function of a command, from the flags that the command declares."""

from __future__ import annotations

import inspect
import json
import logging
import os
import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ._call import Call
from ._errors import DamagedInputWarning, SextantWarning
from ._library import COMMANDS
from ._options import input_words, keyword_of, option_words
from ._results import Page, Report, Table

Options = Sequence[tuple[str, bytes]]

# Their pages cost little. The others' are made when they are first shown, by reading the inputs again.
_PAGE_AT_ONCE = {"job", "compare"}
# Such a second reading must write nothing.
_FILE_OPTIONS = {"reports", "svg"}


def function_for(command: str) -> Callable[..., Any]:
    flags = COMMANDS[command]["flags"]

    def function(*inputs: object, **options: object) -> object:
        return _answer(command, input_words(command, inputs), option_words(command, flags, options))

    parameters = [inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)]
    entries = []
    for flag in flags:
        if flag["kind"] == "inputs":
            name = "*inputs"
        else:
            name = keyword_of(flag["names"][0])
            default = False if flag["kind"] == "switch" else None
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
        help_text = textwrap.fill(flag["help"], 80, initial_indent="    ", subsequent_indent="    ")
        entries.append(f"{name} : {flag['placeholder'] or 'bool'}\n{help_text}\n")
    function.__name__ = function.__qualname__ = command
    function.__module__ = "sextant"
    like = command if any("format" in flag["names"] for flag in flags) else f"{command} --format json"
    function.__doc__ = (
        f"{COMMANDS[command]['summary']}.\n\nAnswers as `sextant {like}` does.\n\n"
        f"Parameters\n----------\n{''.join(entries)}"
    )
    vars(function)["__signature__"] = inspect.Signature(parameters)
    return function


def _answer(command: str, inputs: Sequence[bytes], options: Options) -> object:
    named = dict(options)
    page_at_once = command in _PAGE_AT_ONCE and "html" not in named
    call = Call(command, inputs, options, page_at_once)
    outcome = call.run()
    _pass_on_messages(outcome)

    page: Page = None
    if page_at_once:
        page = call.page() or None
    elif "html" in named:
        written = Path(os.fsdecode(named["html"]))
        page = written.read_text("utf-8", "replace") if written.is_file() else None
    elif any("html" in flag["names"] for flag in COMMANDS[command]["flags"]):
        page = _page_on_demand(command, inputs, options)

    if "table" in outcome:
        # Of a job or a file, one table was asked for and not the page.
        return Table(call, outcome["table"], outcome["notes"], page if command == "usage" else None)
    text = call.text()
    try:
        document = json.loads(text)
    except ValueError:
        return text or None
    if isinstance(document, list):
        return [Report(one, outcome["notes"], None) for one in document]
    return Report(document, outcome["notes"], page)


def _pass_on_messages(outcome: dict[str, Any]) -> None:
    caller = 4
    for note in outcome["notes"]:
        logging.getLogger("sextant").info("%s", note)
    for message in outcome["warnings"]:
        warnings.warn(message, SextantWarning, stacklevel=caller)
    for message in outcome["damage"]:
        warnings.warn(message, DamagedInputWarning, stacklevel=caller)
    if unshown := outcome["damage_count"] - len(outcome["damage"]):
        warnings.warn(f"and {unshown:,} more", DamagedInputWarning, stacklevel=caller)


def _page_on_demand(command: str, inputs: Sequence[bytes], options: Options) -> Page:
    if not all(os.path.isfile(path) or os.path.isdir(path) for path in inputs):
        return None  # A pipe cannot be read twice.
    paths = [os.path.abspath(path) for path in inputs]
    return partial(_make_page, command, paths, [pair for pair in options if pair[0] not in _FILE_OPTIONS])


def _make_page(command: str, inputs: Sequence[bytes], options: Options) -> str:
    call = Call(command, inputs, options, with_page=True)
    call.run()
    return call.page()

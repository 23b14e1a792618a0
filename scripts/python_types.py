"""Prints python/sextant/_queries.pyi from the commands' own flags. `make python-types` runs it."""

from collections.abc import Iterator

from sextant._library import COMMANDS
from sextant._options import Flag, keyword_of

# For each command: the options that change what it returns, and then what it returns without them.
RESULTS: dict[str, tuple[dict[str, str], str]] = {
    "job": ({"table": "Table", "show_config": "str"}, "Report"),
    "stacks": ({}, "str | None"),
    "compare": ({}, "Report"),
    "advise": ({"script": "str", "emit": "str"}, "Table"),
    "stat": (dict.fromkeys(["tree", "depth", "datasets", "events", "graphs"], "Table"), "Report"),
    "merge": ({}, "None"),
    "export": ({}, "None"),
}

HEAD = """\
# Made by `make python-types` from the commands' flags.

import builtins
from datetime import tzinfo
from typing import Literal, TypedDict, overload

from typing_extensions import Unpack

from ._options import Input, Moment, Path, Value, Values
from ._results import Report, Table
"""


def type_of(flag: Flag) -> str:
    if flag["choices"]:
        return f"Literal{flag['choices']}"
    by_kind = {"switch": "bool", "integer": "int", "several": "Values"}
    by_placeholder = {"TIME": "Moment", "ZONE": "str | tzinfo", "FILE": "Path", "DIR": "Path"}
    return by_kind.get(flag["kind"]) or by_placeholder.get(flag["placeholder"], "Value")


def signatures(command: str, flags: dict[str, Flag]) -> Iterator[tuple[str, str]]:
    """The parameters before **options, and the result, of each overload."""
    special, usual = RESULTS.get(command, ({}, "Table"))
    for name, result in special.items():
        # `emit="table"` is the same as none.
        flag = {**flags[name], "choices": [one for one in flags[name]["choices"] if one != "table"]}
        yield (
            f"*inputs: Input, {name}: {'Literal[True]' if flag['kind'] == 'switch' else type_of(flag)}",
            result,
        )
    if command == "stat":
        yield "file: Path | int, /", usual
        usual = "builtins.list[Report] | Report"
    yield "*inputs: Input", usual


def declarations(command: str) -> Iterator[str]:
    flags = {keyword_of(flag["names"][0]): flag for flag in COMMANDS[command]["flags"] if flag["names"]}
    options = f"_{command.title()}Options"
    yield f"class {options}(TypedDict, total=False):"
    for name, flag in flags.items():
        if name not in RESULTS.get(command, ({}, ""))[0]:
            yield f"    {name}: {type_of(flag)}{'' if flag['kind'] == 'switch' else ' | None'}"
    overloads = list(signatures(command, flags))
    for parameters, result in overloads:
        if len(overloads) > 1:
            yield "@overload"
        yield f"def {command}({parameters}, **options: Unpack[{options}]) -> {result}:"
        yield f'    """{COMMANDS[command]["summary"]}."""'


if __name__ == "__main__":
    print(HEAD, *(line for command in COMMANDS for line in declarations(command)), sep="\n")

"""What the queries return."""

from __future__ import annotations

import html
import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Union

from ._call import Call
from ._library import arrow_capsule, library, take_text

if TYPE_CHECKING:
    import pandas

# HTML, or what makes it.
Page = Union[str, Callable[[], str], None]

_ROWS_SHOWN = 10
# Few enough that Ctrl-C is soon heard, and that their JSON stays small.
_ROWS_AT_ONCE = 10_000


class _Result:
    notes: list[str]
    """What the command would print as notes: assumptions that it made, and what it left out."""
    _page: Page

    def to_html(self) -> str | None:
        """The self-contained page that the command's --html writes, if this answer has one."""
        if callable(self._page):
            self._page = self._page()
        return self._page

    def _repr_html_(self) -> str | None:
        page = self.to_html()
        if page is None:
            return None
        # The frame keeps the page's styles and scripts apart from the notebook's. Without a base of its own,
        # a link to one of its sections would load the notebook into it.
        source = html.escape(page.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


class Report(_Result, dict[str, Any]):
    """A dict of the command's JSON, which a notebook shows as the command's page."""

    __module__ = "sextant"

    def __init__(self, document: dict[str, Any], notes: list[str], page: Page) -> None:
        super().__init__(document)
        self.notes = notes
        self._page = page


class Table(_Result):
    """Typed columns, named as in the command's CSV and JSON. Unknown values are null, never 0.

    PyArrow, Polars and DuckDB take it as it is: `pyarrow.table(table)`, `polars.DataFrame(table)`.
    """

    __module__ = "sextant"

    def __init__(self, call: Call, layout: dict[str, Any], notes: list[str], page: Page) -> None:
        self._call = call
        self._layout = layout
        self.notes = notes
        self._page = page

    def __len__(self) -> int:
        return int(self._layout["rows"])

    @property
    def columns(self) -> list[str]:
        """The columns' names, in order."""
        return list(self.meanings)

    @property
    def meanings(self) -> dict[str, str]:
        """What each column holds."""
        return {column["name"]: column["meaning"] for column in self._layout["columns"]}

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows as the command's JSON has them: times are ISO 8601 text, and unknown is None."""
        starts = range(0, len(self), _ROWS_AT_ONCE)
        return [row for first in starts for row in self._rows(first, _ROWS_AT_ONCE)]

    def to_pandas(self) -> pandas.DataFrame:
        """A frame with nullable integers and booleans, and times in the zone `tz`, else UTC."""
        from ._frames import frame_of

        return frame_of(self._call.handle, self._layout)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Shares the columns through the Arrow PyCapsule interface, without copying them."""
        return arrow_capsule(self._call.handle)

    def __repr__(self) -> str:
        return f"<sextant.Table of {self._size()}: {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        def line(tag: str, values: Iterable[object]) -> str:
            texts = ("-" if value is None else html.escape(str(value)) for value in values)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        lines = [line("th", self.columns), *(line("td", row.values()) for row in self._rows(0, _ROWS_SHOWN))]
        return super()._repr_html_() or f"<table>{''.join(lines)}</table><p>{self._size()}</p>"

    def _size(self) -> str:
        return f"{len(self):,} rows x {len(self.columns)} columns"

    def _rows(self, first: int, count: int) -> list[dict[str, Any]]:
        text = take_text(library.sextant_table_rows(self._call.handle, first, first + count))
        rows: list[dict[str, Any]] = json.loads(text)
        return rows

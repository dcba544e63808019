"""A Document as a workbook's first sheet, with the spreadsheet's own charts."""

import math
import textwrap
from typing import Any

from xlsxwriter import Workbook

from scripts.formats.workbooks import write_text
from scripts.reporting.document import Cell, Document, DocumentTable, Plot

REPORT, PLOTTED = "Report", "Chart data"
WIDTHS = (44, 15, 15, 15, 15, 22)  # of the columns, in characters
LINE_POINTS, CHART_ROWS, CHART_SIZE = 15, 13, {"width": 880, "height": 250}
BLUE, ORANGE = "#2f7fd1", "#e08a1e"
TEXT = {"text_wrap": True, "valign": "top"}
STYLES = {
    "title": {"bold": True, "font_size": 16},
    "heading": {"bold": True, "font_size": 13, "bottom": 1},
    "lead": TEXT | {"bold": True},
    "text": TEXT,
    "note": TEXT | {"font_color": "#56616d"},
}


class ReportSheet:
    def __init__(self, book: Workbook) -> None:
        self._book, self._sheet, self._row = book, book.add_worksheet(REPORT), 0
        self._plots: list[Plot] = []
        self._sheet.hide_gridlines(2)
        self._sheet.fit_to_pages(1, 0)
        for place, width in enumerate(WIDTHS):
            self._sheet.set_column(place, place, width)

    def write(self, document: Document) -> None:
        self._paragraph(document.title, "title")
        self._paragraph(document.subtitle, "note")
        self._paragraph(document.lead, "lead")
        for section in document.sections:
            self._row += 1
            self._paragraph(section.heading, "heading")
            for text in (section.text, *(f"• {item}" for item in section.items)):
                self._paragraph(text, "text")
            for table in section.tables:
                self._table(table)
            self._paragraph(section.note, "note")
            for plot in section.plots:
                self._plot(plot)
        self._row += 1
        self._paragraph(document.footer, "note")

    def write_plotted(self) -> None:
        """The values of the charts, two columns for each, on a sheet that comes last."""
        if not self._plots:
            return
        sheet = self._book.add_worksheet(PLOTTED)
        sheet.set_column(0, 2 * len(self._plots), 24)
        for place, plot in enumerate(self._plots):
            write_text(sheet, 0, 2 * place + 1, plot.title)
        for row in range(max(len(plot.names) for plot in self._plots)):
            for place, plot in ((place, plot) for place, plot in enumerate(self._plots) if row < len(plot.names)):
                write_text(sheet, row + 1, 2 * place, plot.names[row])
                if plot.values[row] is not None:
                    sheet.write_number(row + 1, 2 * place + 1, plot.values[row])

    def _paragraph(self, text: str, style: str) -> None:
        """A spreadsheet does not fit a merged row to its text."""
        if not text:
            return
        look, lines = self._book.add_format(STYLES[style]), len(textwrap.wrap(text, sum(WIDTHS)))
        self._sheet.set_row(self._row, LINE_POINTS * (1.5 if style in ("title", "heading") else lines + 0.2))
        self._sheet.merge_range(self._row, 0, self._row, len(WIDTHS) - 1, "", look)
        write_text(self._sheet, self._row, 0, text, look)
        self._row += 1

    def _table(self, table: DocumentTable) -> None:
        first = self._row = self._row + 1
        for cells in [list(map(Cell, table.heads)), *table.rows]:
            lines = max(math.ceil(len(cell.text) / width) for cell, width in zip(cells, WIDTHS, strict=False))
            self._sheet.set_row(self._row, LINE_POINTS * max(lines, 1))
            for place, cell in enumerate(cells):
                head = {"bold": True, "bg_color": "#f2f4f7"} if self._row == first else {}
                self._cell(place, cell, TEXT | head | {"align": "right" if place else "left"})
            self._row += 1
        if table.is_pareto:
            self._pareto(table, first, self._row - 1)

    def _cell(self, place: int, cell: Cell, style: dict[str, object]) -> None:
        if isinstance(cell.value, str):
            write_text(self._sheet, self._row, place, cell.value, self._book.add_format(style))
        elif cell.value is not None:
            shown = f'#,##0{"." * bool(cell.decimals)}{"0" * cell.decimals}"{cell.suffix}"'.removesuffix('""')
            look = self._book.add_format(style | {"num_format": shown, "text_wrap": False, "shrink": True})
            self._sheet.write_number(self._row, place, cell.value, look)

    def _pareto(self, table: DocumentTable, head: int, last: int) -> None:
        def series(column: int) -> dict[str, object]:
            cells = {name: [REPORT, head + 1, own, last, own] for name, own in [("categories", 0), ("values", column)]}
            names, values = ([row[own].value for row in table.rows] for own in (0, column))
            return {"name": table.heads[column], "categories_data": names, "values_data": values, **cells}

        bars, line = (self._book.add_chart({"type": kind}) for kind in ("column", "line"))
        bars.add_series(series(1) | {"fill": {"color": BLUE}, "gap": 40})
        line.add_series(series(4) | {"y2_axis": True, "line": {"color": ORANGE}})
        line.set_y2_axis({"min": 0, "max": 100})
        bars.combine(line)
        bars.set_y_axis({"name": "hours", "min": 0, "major_gridlines": {"visible": False}})
        self._insert(bars, table.heads[0])

    def _plot(self, plot: Plot) -> None:
        column, chart = 2 * len(self._plots), self._book.add_chart({"type": "column" if plot.has_bars else "line"})
        self._plots.append(plot)
        names, values = ([PLOTTED, 1, own, len(plot.names), own] for own in (column, column + 1))
        pale = [{"fill": {"color": BLUE, "transparency": 65}} if is_partial else None for is_partial in plot.is_partial]
        marker = {"type": "circle", "size": 5, "fill": {"color": BLUE}, "border": {"none": True}}
        look = {"fill": {"color": BLUE}, "gap": 40} if plot.has_bars else {"line": {"color": BLUE}, "marker": marker}
        shown = {"categories_data": plot.names, "values_data": plot.values}  # in a preview, which works out nothing
        chart.add_series({"categories": names, "values": values, "points": pale} | shown | look)
        chart.set_y_axis({"major_gridlines": {"visible": True, "line": {"color": "#e9ecef"}}})
        self._insert(chart, plot.title)

    def _insert(self, chart: Any, title: str) -> None:
        as_text = title.replace("!", "!\N{ZERO WIDTH SPACE}")  # or the writer would take `a!B1` for a reference
        chart.set_title({"name": as_text, "name_font": {"size": 11}})
        chart.set_legend({"none": True})
        chart.set_size(CHART_SIZE)
        self._sheet.insert_chart(self._row, 0, chart, {"y_offset": 6})
        self._row += CHART_ROWS

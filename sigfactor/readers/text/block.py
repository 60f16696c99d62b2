"""Gathers the rows of numbers under a header, and judges each cell that is not a plain number."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from sigfactor.errors import InputError, Notice
from sigfactor.readers import limits
from sigfactor.readers.table import labels
from sigfactor.readers.table.assemble import Block
from sigfactor.readers.table.cells import StampReader, find_decimal, kind_of, to_number
from sigfactor.readers.table.outline import Outline
from sigfactor.readers.text.scan import Scan, scan
from sigfactor.threads import parallel_map

_BATCH = 8
_MOST_SUMMARY_ROWS = 12  # such as `Mean` and `SD`; more would be samples with a broken first cell


@dataclass(slots=True)
class _Footer:
    """Text after the numbers. It is an error after all if the numbers go on below it."""

    line: int
    opening: str
    error: InputError
    rows: int = 0
    summary_rows: int = 0


class BlockReader:
    def __init__(
        self,
        outline: Outline,
        names: list[str],
        separator: str,
        decimal: str | None,
        kept: Sequence[int] = (),
    ):
        """Only the columns that are `kept` are held, if any are given."""
        self._kept = list(kept) if len(kept) < outline.width else []
        self._outline = outline
        self._names = names
        self._separator = separator
        self._decimal = decimal
        self._line = outline.first_row + 1
        self._is_text = np.zeros(outline.width + 1, bool)  # the last stands for any extra cell
        self._remarks = {
            at for at, name in enumerate(names[: limits.MAX_CHANNELS]) if labels.names_remarks(name)
        }
        self._is_text[list(outline.text_columns | self._remarks)] = True
        self._has_numbers = np.zeros(outline.width, bool)
        self._stamps: dict[int, StampReader] = defaultdict(StampReader)
        self._size = 0  # of the text so far
        self._values = np.empty((0, len(self._kept) or outline.width))
        self._lines = array("I")
        self._row_labels: list[str] = []
        self._hollow_lines: list[np.ndarray] = []
        self._short_lines: list[np.ndarray] = []
        self._footer: _Footer | None = None
        self._first_text_errors: dict[int, InputError] = {}

    @property
    def finished(self) -> bool:
        """Whether the rest of the file is another table."""
        return self._outline.in_sections and self._footer is not None

    def feed(self, pieces: Iterator[bytes], expected_size: Callable[[], float]) -> None:
        """Take runs of whole lines, which come to about `expected_size()` bytes in all.

        While the other threads parse a batch, one judges the last and fetches the next.
        """

        def judge_and_fetch(scans: list[Scan]) -> list[bytes]:
            while scans and not self.finished:
                self._take(scans.pop(0), expected_size())
            return [] if self.finished else list(islice(pieces, _BATCH))

        scans: list[Scan] = []
        batch = judge_and_fetch(scans)
        while batch or scans:
            tasks: list[Callable[[], Any]] = [partial(judge_and_fetch, scans)]
            tasks += [partial(self._scan, piece) for piece in batch]
            batch, *scans = parallel_map(lambda task: task(), tasks)

    def _take(self, found: Scan, expected_size: float) -> None:
        text = found.text
        if self._decimal is None and len(found.others):
            cells = [_cell(text, *other[2:]) for other in found.others[:2000].tolist()]
            self._decimal = find_decimal(cells, self._separator)
        if found.decimal != self._decimal:
            found = self._scan(text)
        if not found.whole:
            raise InputError(
                "ragged_table",
                f"From line {self._line} on, most rows have far fewer than the table's "
                f"{self._outline.width} cells. Give every row one cell for each column.",
            )
        lines = found.lines + self._line
        self._hollow_lines.append(found.hollow_lines + self._line)
        self._line += found.line_count
        self._size += len(text)

        numbers, strays = self._judge_others(text, found)
        end = self._end_of_numbers(found, lines, numbers, strays)
        keep = np.flatnonzero(numbers[:end])
        self._hollow_lines.append(lines[(numbers == 0) & (found.cells > 1)])  # labels alone
        self._keep_labels(text, found, keep)
        self._keep_first_texts(text, found, lines)
        self._short_lines.append(lines[keep][found.cells[keep] < self._outline.usual_cells])
        values = found.values if len(keep) == len(lines) else found.values[keep]
        self._store(values.take(self._kept, axis=1) if self._kept else values, expected_size)
        self._lines.frombytes(lines[keep].astype(np.uintc).tobytes())

    def _store(self, values: np.ndarray, expected_size: float) -> None:
        """Room is made once if all goes as expected. What stays unused takes no memory."""
        held, width = len(self._lines), values.shape[1]
        rows = held + len(values)
        limits.check_decoded_size(8 * width * rows)
        if rows > len(self._values):
            room = rows * max(1.25 * expected_size / self._size, 1.5 if held else 1)
            old = self._values
            self._values = np.empty((int(min(room, limits.MAX_DECODED_BYTES / 8 / width)), width))
            self._values[:held] = old[:held]
        self._values[held:rows] = values

    def finish(self) -> Block:
        if not self._lines:
            raise (
                self._footer.error
                if self._footer
                else InputError(
                    "not_a_table", "The file has a header but no samples. Export it again."
                )
            )
        lines, footer = self._lines, self._footer
        columns = self._kept or range(self._outline.width)
        values = self._values[: len(lines)]
        text_columns = frozenset(np.flatnonzero(self._is_text[columns]).tolist())
        for column in self._first_text_errors.keys() - self._remarks:
            if column in columns and np.isnan(values[:, columns.index(column)]).mean() < 0.5:
                raise self._first_text_errors[column]  # a channel that only began with text
        return Block(
            values,
            line_of=lambda row: lines[row],
            text_columns=text_columns,
            row_labels=self._row_labels,
            hollow_rows=sum(
                int(((h > lines[0]) & (h < lines[-1])).sum()) for h in self._hollow_lines
            ),
            warnings=self._short_row_notices(),
            skipped=[f"line {footer.line} and below: {footer.opening}"] if footer else [],
            kept=self._kept,
        )

    def _scan(self, text: bytes) -> Scan:
        return scan(text, self._outline.width, self._separator, self._decimal)

    def _judge_others(
        self, text: bytes, found: Scan
    ) -> tuple[np.ndarray, dict[int, tuple[int, str]]]:
        """Fill in what can be read. Returns each row's count of values and first stray cell."""
        width, values = self._outline.width, found.values
        numbers = found.numbers.copy()
        others = found.others[~self._is_text[np.minimum(found.others[:, 1], width)]]
        texts = []
        read: list[float] = []
        unread = []
        for row, column, start, end in zip(*others.T.tolist(), strict=True):
            cell = _cell(text, start, end)
            if column >= width:
                value = None
            elif column in self._outline.stamp_columns:
                value = self._stamps[column](cell)
            else:
                value = to_number(cell, self._decimal or ".")
            unread.append(value is None)
            if value is not None:
                read.append(value)
            elif cell:
                texts.append((row, column, cell))
        if read:
            rows, columns = others[~np.array(unread), :2].T
            values[rows, columns] = read
            np.add.at(numbers, rows, 1)
        if not self._has_numbers.all():
            unseen = np.flatnonzero(~self._has_numbers)
            self._has_numbers[unseen] = ~np.isnan(values[:, unseen]).all(axis=0)
        strays: dict[int, tuple[int, str]] = {}
        for row, column, cell in texts:
            unused = column < width and not self._has_numbers[column]
            if (
                unused
                and numbers[row]
                and kind_of(cell) != "number"
                and not labels.is_quantity(cell)
            ):
                self._is_text[column] = True  # sparse remarks, of which the opening rows had none
            else:
                strays.setdefault(row, (column, cell))
        return numbers, strays

    def _end_of_numbers(
        self,
        found: Scan,
        lines: np.ndarray,
        numbers: np.ndarray,
        strays: dict[int, tuple[int, str]],
    ) -> int:
        """The row at which the footer begins. Raises for text that is no footer."""
        end = 0 if self._footer else min(strays, default=len(lines))
        if end == len(lines):
            return end
        if self._footer is None:
            column, cell = strays[end]
            error = self._stray_error(int(lines[end]), column, cell)
            if labels.is_quantity(cell) or (numbers[end] and (column or self._outline.in_sections)):
                raise error
            self._footer = _Footer(int(lines[end]), cell[:80], error)
        footer = self._footer
        if self._outline.in_sections:
            # The next section opens with its title and then its rate, each alone in a row.
            if numbers[end + 1 : end + 2].sum() > 1:
                raise footer.error
            return end
        full = numbers >= self._outline.usual_cells / 2
        footer.rows += len(lines) - end
        footer.summary_rows += int(full[end:].sum())
        if (
            footer.rows > limits.MAX_FOOTER_LINES
            or footer.summary_rows > _MOST_SUMMARY_ROWS
            or any(full[row] and row not in strays for row in range(end, len(lines)))
        ):
            raise footer.error
        return end

    def _stray_error(self, line: int, column: int, cell: str) -> InputError:
        if column >= self._outline.width:
            return InputError(
                "ragged_table",
                f"Line {line} has more cells than the table's {self._outline.width} columns "
                f"({cell[:40]!r} is one too many). Correct or remove the line.",
            )
        name = self._names[column][:80] if self._names else ""
        other_mark = "." if self._decimal == "," else ","
        advice = (
            f"The decimal mark was taken to be {self._decimal!r}; use one mark throughout, or set "
            "the reading option decimal."
            if to_number(cell, other_mark) is not None
            else "Correct it, or leave the cell empty if the sample is missing."
        )
        return InputError(
            "text_in_numbers",
            f"Line {line}, {f'channel {name}' if name else f'column {column + 1}'}: "
            f"{cell[:40]!r} is not a number. {advice}",
        )

    def _keep_labels(self, text: bytes, found: Scan, keep: np.ndarray) -> None:
        if not self._is_text[0] or len(self._lines) + len(keep) > limits.MAX_CHANNELS:
            return
        firsts = {row: span for row, _, *span in found.others[found.others[:, 1] == 0].tolist()}
        self._row_labels += [_cell(text, *firsts.get(row, (0, 0))) for row in keep.tolist()]

    def _keep_first_texts(self, text: bytes, found: Scan, lines: np.ndarray) -> None:
        if not self._is_text.any():
            return
        firsts = np.unique(found.others[:, 1], return_index=True)[1]
        for row, column, *span in found.others[firsts[: limits.MAX_CHANNELS]].tolist():
            known = column >= self._outline.width or column in self._first_text_errors
            if not known and self._is_text[column]:
                error = self._stray_error(int(lines[row]), column, _cell(text, *span))
                self._first_text_errors[column] = error

    def _short_row_notices(self) -> list[Notice]:
        short = np.concatenate(self._short_lines)
        if not short.size:
            return []
        cause = (
            f"Line {short[0]} has fewer cells than the {self._outline.usual_cells} of other rows"
        )
        if self._separator == " ":
            raise InputError(
                "ragged_table",
                f"{cause}, and spaces do not show which is missing. Write NaN in its place.",
            )
        detail = f"{cause} ({short.size} such lines). The absent cells count as missing samples."
        return [Notice("short_rows", detail)]


def _cell(text: bytes, start: int, end: int) -> str:
    # Ctrl-Z ends some files from DOS and its heirs; zeros pad those of a logger that lost power.
    cell = text[start:end].decode().strip().strip("\x1a\0")
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell

"""Finds where a table's numbers begin, and the names and units above them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sigfactor.errors import InputError
from sigfactor.readers.limits import MAX_HEADER_LINES
from sigfactor.readers.table import labels
from sigfactor.readers.table.cells import Kind, Row, kind_of

_VOTING_ROWS = 80  # the last ones, so that a long header cannot outvote the samples
_MOST_HEADER_ROWS = 4
_JUDGED_CELLS = 512  # enough of a row to tell what it is


@dataclass(frozen=True, slots=True)
class Outline:
    first_row: int  # of the numbers, from 0
    width: int
    usual_cells: int  # a row with fewer is short
    titles: Sequence[Row] = ()  # what stands above the names
    names: Row = field(default_factory=list)  # one for each column, or none at all
    under_names: Sequence[Row] = ()  # units, rates and the like
    text_columns: frozenset[int] = frozenset()
    stamp_columns: frozenset[int] = frozenset()
    unitless_stamps: frozenset[int] = frozenset()  # `10:15` may be hours or minutes
    in_sections: bool = False  # another table may follow this one


@dataclass(frozen=True, slots=True)
class _Look:
    """A row's columns by what they hold."""

    values: frozenset[int]
    stamps: frozenset[int]
    texts: frozenset[int]
    width: int  # without trailing empty cells


def find_outline(rows: Sequence[Row], *, spaced: bool = False) -> Outline:
    """`rows` are a table's opening rows: all above the numbers, and some dozens of those.

    Where cells are `spaced`, that is, parted by white space, each word of a title is a cell.
    """
    looks = [_look(row) for row in rows]
    weights: Counter[tuple[int, frozenset[int]]] = Counter()
    for look in [look for look in looks if look.values][-_VOTING_ROWS:]:
        weights[look.width, look.texts] += len(look.values)
    if not weights.total():
        raise _not_a_table()
    # Of equals the later wins, since a header may hold as many numbers as a short table.
    width, texts = max(reversed(weights), key=weights.__getitem__)
    fitting = [i for i, look in enumerate(looks) if look.values and look.texts <= texts]
    anchor = next(i for i in fitting if looks[i].width >= width and looks[i].texts == texts)
    body = [i for i in fitting if i >= anchor]
    above = [i for i in range(anchor) if looks[i].width]
    wordy = len(texts) > len(looks[anchor].values)
    amid_words = sum(bool(look.texts - texts) for look in looks) > len(body) + 2
    if (wordy and spaced) or (len(body) < 3 and (wordy or amid_words)):
        raise _not_a_table()  # prose with a number in it
    cells = Counter(len(rows[i]) for i in body).most_common(1)[0][0]
    first = anchor
    while above and _is_flawed_data(rows, looks, above, width, texts):
        first = above.pop()

    header: list[Row] = []
    while above and len(header) < _MOST_HEADER_ROWS:
        if not _could_be_names(rows[above[-1]], looks[above[-1]], width, cells):
            break
        header.insert(0, rows[above.pop()])
    numbered = not header and first == anchor and len(body) > 1
    if numbered and (_numbers_the_columns(rows, body) or _names_by_number(rows, body)):
        header, first = [rows[body.pop(0)]], anchor + 1
    if header and first == anchor and _states_lengths(rows, body):
        first = body[1]
    keyed = {row[0]: row for row in rows[:first] if row}
    if "ChannelTitle=" in keyed:  # LabChart gives each row of its header a key
        above = [i for i in range(first) if looks[i].width]
        header = [["time", *keyed["ChannelTitle="][1:]], ["s", *keyed.get("UnitName=", [])[1:]]]
    names_at = 0 if "ChannelTitle=" in keyed else _names_among(header)
    names = _trimmed(header[names_at]) if header else []
    under_names = header[names_at + 1 :]
    if len(names) == width - 1 and (0 in texts or _counts([rows[i][0] for i in body])):
        # R leaves no cell above its row names.
        names, under_names = ["", *names], [["", *row] for row in under_names]
    elif len(names) == 1 < width or (spaced and names and len(names) != width):
        names_at, names, under_names = len(header), [], []  # only titles
    elif names and len(header[names_at]) < width:
        raise InputError(
            "ragged_table",
            f"The header names {len(names)} columns, but line {anchor + 1} has {width} cells. "
            "Name every column; if commas also mark decimals, export with another separator.",
        )
    full_width = max(len(names), cells, width)
    return Outline(
        first,
        full_width,
        usual_cells=min(width, cells),
        titles=[*(rows[i] for i in above), *header[:names_at]],
        names=names and padded(names, full_width),
        under_names=[padded(row, full_width) for row in under_names],
        text_columns=frozenset(at for at in texts if not labels.is_quantity(rows[anchor][at])),
        stamp_columns=looks[anchor].stamps,
        unitless_stamps=frozenset(
            at for at in looks[anchor].stamps if re.fullmatch(r"\d+:\d+", rows[anchor][at])
        ),
    )


def _not_a_table() -> InputError:
    return InputError(
        "not_a_table",
        f"The file has no block of numbers (the first {MAX_HEADER_LINES:,} lines are searched). "
        "Export the samples as a table, with one column for each channel.",
    )


def padded(row: Row, width: int) -> Row:
    return [*row[:width], *[""] * (width - len(row))]


def _trimmed(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def _look(row: Row) -> _Look:
    columns: dict[Kind, list[int]] = {"number": [], "stamp": [], "missing": [], "text": []}
    for column, cell in enumerate(row[:_JUDGED_CELLS]):
        columns[kind_of(cell)].append(column)
    stamps, texts = frozenset(columns["stamp"]), frozenset(columns["text"])
    return _Look(stamps.union(columns["number"]), stamps, texts, len(_trimmed(row)))


def _is_flawed_data(
    rows: Sequence[Row], looks: Sequence[_Look], above: list[int], width: int, texts: frozenset[int]
) -> bool:
    """Whether the last row `above` the first sound one holds samples too, with holes or a typo."""
    row, look = rows[above[-1]], looks[above[-1]]
    strays = look.texts - texts
    if not strays:
        if not look.values and (look.texts or _only_dashes(row)):
            return False
        lone_title = look.values == {0} and look.width == 1 and len(row) < width
        return not lone_title and (len(row) >= width or len(look.values) > width / 2)
    if strays == {0} and labels.names_time(row[0]):
        return False  # channels named by their wavelength or depth
    # Channels may be named by whole numbers too.
    fractions = sum(not row[column].isdigit() for column in look.values)
    named_by_numbers = fractions < len(strays)
    over = looks[above[-2]] if len(above) > 1 else None
    under_names = over is not None and over.width >= width and not over.values
    mostly_numbers = len(strays) < len(look.values) + under_names and bool(look.values)
    opens_with_number = 0 in look.values and (fractions > 0 or len(strays) <= len(look.values))
    return look.width >= width and (opens_with_number or (mostly_numbers and not named_by_numbers))


def _states_lengths(rows: Sequence[Row], body: Sequence[int]) -> bool:
    """Biopac writes each channel's count of samples under its name, and none under time."""
    lead, *counts = _trimmed(rows[body[0]])
    alike = len(set(counts)) == 1 and counts[0].isdecimal() and len(counts[0]) > 2
    return alike and not lead and len(body) > 1 and bool(rows[body[1]][0])


def _only_dashes(row: Row) -> bool:
    """A row of units that knows none."""
    return set(row) <= {"-", ""}


def _could_be_names(row: Row, look: _Look, width: int, cells: int) -> bool:
    filled = sum(map(bool, row))
    if not (look.texts or _only_dashes(row)) or (width == 1 and look.width > cells):
        return False
    if look.width >= width:
        return 2 * filled >= width and not (width == 2 and _is_setting(row))
    return not look.values and 2 * filled >= width and (filled > 1 or len(row) == 1)


def _is_setting(row: Row) -> bool:
    """`Rate,1000` is a title, even over two columns; `time,1` is not."""
    return kind_of(row[1]) == "number" and not labels.names_time(row[0])


def _names_among(header: Sequence[Row]) -> int:
    """The lowest row that is not a row of units."""
    at = len(header) - 1
    while at > 0:
        cells = [cell for cell in header[at] if cell]
        upper = [cell for cell in header[at - 1] if cell]
        repeats_more = len(set(cells)) <= len(cells) / 2 and len(set(upper)) > len(upper) / 2
        if not (sum(map(labels.is_unit, cells)) > len(cells) / 2 or repeats_more):
            break
        at -= 1
    return max(at, 0)


def _numbers_the_columns(rows: Sequence[Row], body: Sequence[int]) -> bool:
    """Whether the first row is `0,1,2`, the header that pandas writes over unnamed columns."""
    top = _trimmed(rows[body[0]])
    indexed = not top[0]
    numbers = top[indexed:]
    if not numbers or not _counts(numbers):
        return False
    if indexed:
        return numbers[0] in ("0", "1") and (
            len(numbers) > 2 or _counts([rows[i][0] for i in body[1:]])
        )
    below = [rows[i] for i in body[1:6]]
    whole = all(cell.lstrip("-").isdigit() for row in below for cell in row[:_JUDGED_CELLS] if cell)
    if whole:
        return len(top) > 3 and top[0] in ("0", "1") and not _counts(_trimmed(below[0]))
    firsts = [row[0].replace(",", ".") for row in below]
    # Time 0 and a value of 1 is as likely, if the first column goes on rising.
    return len(top) > 2 or (len(top) == 2 and top[0] == "0" and firsts != sorted(firsts))


def _names_by_number(rows: Sequence[Row], body: Sequence[int]) -> bool:
    """Whether the first row is like `101,102,105`, over samples of which hardly any is whole."""
    top, *below = (_trimmed(rows[i])[:_JUDGED_CELLS] for i in body[:9])
    if len(top) < 3 or len(below) < 8 or not all(c.isdecimal() and len(c) < 10 for c in top):
        return False
    wholes = sum(cell.lstrip("-").isdecimal() for row in below for cell in row)
    return wholes < len(top) and all(a < b for a, b in pairwise([0, *map(int, top)]))


def _counts(cells: Sequence[str]) -> bool:
    """Whether the cells are whole numbers that go up by one."""
    return all(cell.isdecimal() and len(cell) < 19 for cell in cells) and all(
        int(cell) == int(cells[0]) + step for step, cell in enumerate(cells)
    )

"""Finds a table's separator, and splits its opening lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from sigfactor.errors import InputError
from sigfactor.readers.table.cells import STAMP, Row

# Within numbers that an earlier one parts, a comma is decimal and a space groups thousands.
_SEPARATORS = "\t;|, "
_SAMPLE_LINES = 8
_SAMPLE_CHARS = 160
_DECLARED = re.compile(r'"?sep=([,;\t| ])', re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|\bna?n?\b", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d]")
_WORDS = re.compile(r"[^1,;\t| ]+(?:[,;\t| ]+[^1,;\t| ]+)*")
_PADDING = re.compile(r"[ \t]*([,;|])[ \t]*| *(\t) *| +")
_LOOSE_COMMA = re.compile(r"(?<!1),|,(?!1)")
# Spaces part two numbers with commas in them, or any two where `1,1,1` does not follow a label.
_SPACED_NUMBERS = re.compile(r",.* .*,|^(?!(?=.*a).*,1,).*1 1")
_QUOTED = re.compile(r'"[^"]*"')
_COMMENT_SIGN = re.compile(r"^\s*(?:#+|%+|//) +(?=\S)|^#(?=[^\W\d]{1,40}[\s,;])")
# Between aligned columns, a unit in brackets belongs to the name before it.
_WORD = re.compile(r'"([^"]*)"|([^\s(\[]\S*(?: [(\[][^\s()\[\]]{1,12}[)\]])?|\S+)')


def looks_numeric(line: str) -> bool:
    """A first guess, made before the separator is known, that a line holds samples."""
    words, numbers = _NUMBER.subn("", line[:_SAMPLE_CHARS])
    return numbers > 0 and 3 * numbers >= len(_LETTER.findall(words))


def find_separator(lines: Sequence[str], numeric: Sequence[str]) -> str:
    """The separator of the `numeric` ones among `lines`. A space means any run of white space."""
    if declared := _DECLARED.match(lines[0]):
        return declared[1]
    filled = numeric or [line for line in lines if _NUMBER.search(line, endpos=_SAMPLE_CHARS)]
    middle = max(len(filled) - _SAMPLE_LINES, 0) * 2 // 3  # away from both header and footer
    shapes = [_shape(line) for line in filled[middle : middle + _SAMPLE_LINES][::-1]]
    signs = [frozenset(shape).intersection(_SEPARATORS) for shape in shapes]
    if not signs or not (usual := max(signs, key=signs.count)):
        return "\t"  # one column needs none
    if usual == {",", " "} and _is_word_and_decimal(filled[0], lines):
        return " "
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(shapes[signs.index(usual)], _SEPARATORS).delimiter


def _is_word_and_decimal(first: str, lines: Sequence[str]) -> bool:
    """`walk 1,5` may be the label `walk 1` and a 5, but then the names above have a comma too."""
    above = [line.strip() for line in lines[: [*map(str.strip, lines)].index(first.strip())]]
    names = next(filter(None, reversed(above)), "")
    decimal = first.count(",") == 1 and "." not in first and not _LOOSE_COMMA.search(_shape(first))
    return decimal and " " in names and "," not in names


def _shape(line: str) -> str:
    """The line with values as `1`, text as `a` and no padding: less for the sniffer to misjudge."""
    shape = _QUOTED.sub("1", line[:_SAMPLE_CHARS].rstrip("\n"))
    shape = _NUMBER.sub("1", STAMP.sub("1", shape) if ":" in shape or " sec" in shape else shape)
    shape = _WORDS.sub("a", shape).strip(" ")
    inner = shape.strip("\t;| ")
    if len(inner) > 2 and (inner != "1,1" or "." in line.partition(",")[0]):
        shape = inner  # a sign at the edge counts only beside a lone value
    shape = _PADDING.sub(lambda match: match[1] or match[2] or " ", shape)
    in_numbers = _SPACED_NUMBERS.search(shape) and not _LOOSE_COMMA.search(shape.rstrip(","))
    return shape.replace(",", "") if in_numbers else shape


def split_rows(lines: Sequence[str], separator: str) -> list[Row]:
    """One row for each line. A cell with a line break in it leaves an empty row behind."""
    lines = ["" if _DECLARED.match(line) else _COMMENT_SIGN.sub("", line, 1) for line in lines]
    if separator == " ":
        return _split_aligned(lines)
    rows: list[Row] = []
    reader = csv.reader(
        (line.rstrip("\n") + " " for line in lines), delimiter=separator, skipinitialspace=True
    )
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            rows += [[] for _ in range(reader.line_num - len(rows))]
    except csv.Error as error:
        raise InputError(
            "not_a_table",
            f"Line {len(rows) + 1} cannot be split into cells ({error}). Check that its quotes "
            "are closed and that the file is a table of numbers.",
        ) from error
    return rows


def _split_aligned(lines: Sequence[str]) -> list[Row]:
    rows = [[quoted or word for quoted, word in _WORD.findall(line)] for line in lines]
    widths = Counter(len(row) for row in rows[-20:] if row)
    width = max(widths, key=widths.__getitem__, default=0)
    for index, line in enumerate(lines):
        # Names may hold single spaces where wider ones part the columns.
        if len(rows[index]) > width == len(wide := re.split(r"\s{2,}|\t", line.strip())):
            rows[index] = wide
    return rows

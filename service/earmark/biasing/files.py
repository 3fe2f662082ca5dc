"""Keyterm files: plain text, JSON, or a table with the columns term, weight and sounds_like."""

import csv
import io
import re
from collections.abc import Iterator

from earmark.biasing.plain_text import at_most_a_list, parse_keyterms
from earmark.errors import InvalidKeyterms
from earmark.options import Entry, Keyterm

_COLUMNS = ("term", "weight", "sounds_like")
# Each heading that a column goes by, with its letters alone and in lower case.
_HEADINGS = {
    **dict.fromkeys(("term", "terms", "keyterm", "keyterms", "keyword", "keywords"), "term"),
    **dict.fromkeys(("weight", "weights", "boost"), "weight"),
    **dict.fromkeys(("soundslike", "alias", "aliases"), "sounds_like"),
    **dict.fromkeys(("note", "notes", "comment", "comments", "remarks", "description"), "notes"),
    "text": "term",
}
_COMMENT_OR_FENCE = re.compile(r"^(?:#+ |```).*", re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"|“[^“”\n]*”')
_EXCEL_SEPARATOR = re.compile(r'\A\n*"?sep=(.)"?\n')
_WEIGHT = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][-+]?\d+)?")
_TERM_THEN_NUMBER = re.compile(r"^[^,:\n]*+, *+\d++(?:\.\d+)? *+(?:,|$)", re.MULTILINE)
_WEIGHT_IN_TERM = re.compile(r"\D: *\d++(?:\.\d+)?$")


def read_keyterms_file(data: bytes, name: str = "") -> list[Entry]:
    """A table is known by its header, its tabs, or a name that ends in .csv or .tsv."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _refusal(line, "it is not UTF-8 text. Save it as UTF-8 (Excel: CSV UTF-8)") from None
    if "\0" in text:
        raise _refusal(1, "it is not UTF-8 text, and may be UTF-16. Save it as UTF-8")
    text = _COMMENT_OR_FENCE.sub("", text.replace("\N{NO-BREAK SPACE}", " "))
    if text.lstrip().startswith(("[", "{")):
        return parse_keyterms([text])
    bare = _QUOTED.sub('""', text)
    first = text.lstrip().partition("\n")[0]
    headed = _is_header(re.split("[,;\t]", first))
    if (
        name.lower().endswith((".csv", ".tsv"))
        or _has_inner_tab(bare)
        or _EXCEL_SEPARATOR.match(text)
        or (headed and re.search("[,;]", first))
    ):
        return at_most_a_list(_table(text, bare))
    if found := re.search(";", bare) or _TERM_THEN_NUMBER.search(bare):
        raise _refusal(
            bare.count("\n", 0, found.start()) + 1,
            "it looks like a row of a table. Add the header term,weight,sounds_like to a table; "
            "in a list, put each term on its own line, in double quotes if it holds a ; or a comma",
        )
    return parse_keyterms([text.replace(first, "", 1) if headed else text])


def _has_inner_tab(text: str) -> bool:
    return "\t" in text and any("\t" in line.strip() for line in text.split("\n"))


def _heading(cell: str) -> str | None:
    return _HEADINGS.get(re.sub(r'[\s_"-]', "", cell.lower())) if len(cell) < 40 else None


def _is_header(row: list[str]) -> bool:
    """A lone "text" or "keyword" is more likely a term, and so is "term" beside a number."""
    cells = [cell.strip(' "').lower() for cell in row if cell.strip()]
    if len(cells) == 1:
        return cells[0] in ("term", "terms", "keyterm", "keyterms", "keywords")
    return "term" in map(_heading, cells) and not any(map(_WEIGHT.fullmatch, cells))


def _table(text: str, bare: str) -> Iterator[Entry]:
    header: list[str | None] | None = None
    seen_terms = False
    for line, row in _rows(text, bare):
        # Past the first row, only a full header counts: that of a second file, joined on.
        if _is_header(row) and (not seen_terms or sum(map(bool, map(_heading, row))) > 1):
            if seen_terms and header is None:
                raise _refusal(line, "the header is not the first row. Remove the rows above it")
            header = _columns(line, row)
        else:
            seen_terms = True
            yield _entry(line, row, header)


def _rows(text: str, bare: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its line number."""
    if declared := _EXCEL_SEPARATOR.match(text):
        delimiter, text = declared[1], "\n" * declared[0].count("\n") + text[declared.end() :]
    else:
        first = bare.lstrip().partition("\n")[0]
        sample = first if _is_header(re.split("[,;\t]", first)) else bare
        delimiter = "\t" if _has_inner_tab(sample) else ";" if ";" in sample else ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any("\n" in cell for cell in cells[:1]):
                raise _refusal(reader.line_num, "a term spans lines. Is a quote left open?")
            if any(cells):
                yield reader.line_num, cells
    except (csv.Error, ValueError) as error:
        raise _refusal(reader.line_num, f"it is not a table ({error})") from None


def _columns(line: int, row: list[str]) -> list[str | None]:
    columns = list(map(_heading, row))
    for cell, column in zip(row, columns, strict=True):
        if cell and (column is None or columns.count(column) > 1):
            raise _refusal(
                line,
                f"the column {cell[:60]!r} is unknown or repeated. "
                "The columns are term, weight, sounds_like and notes",
            )
    return columns


def _entry(line: int, row: list[str], header: list[str | None] | None) -> Entry:
    columns = header or _COLUMNS
    cells = dict.fromkeys(_COLUMNS, "")
    for index, cell in enumerate(row):
        if column := columns[index] if index < len(columns) else None:
            cells[column] = cell
        elif cell:
            raise _refusal(
                line,
                f"{cell[:60]!r} is in no column. Put a cell that holds a comma in double quotes",
            )
    term, weight, sounds_like = (cells[column] for column in _COLUMNS)
    if not term:
        raise _refusal(line, "the row has no term")
    if weight and not _WEIGHT.fullmatch(weight):
        raise _refusal(
            line,
            f"the weight of {term[:60]!r} is {weight[:60]!r}, not a number. "
            "A row holds one term, then its weight, then how it sounds",
        )
    if weight.isdigit() and sounds_like.isdigit():
        whole, rest = weight[:20], sounds_like[:20]
        raise _refusal(line, f"{whole},{rest} is ambiguous. Write {whole}.{rest}, or spell it out")
    if not weight and _WEIGHT_IN_TERM.search(term):
        raise _refusal(line, f"{term[:60]!r} holds a weight. In a table it has its own column")
    aliases = tuple(filter(None, map(str.strip, re.split("[|;,\n]", sounds_like))))
    if not weight and not aliases:
        return term
    number = float(weight.replace(",", ".")) if weight else None
    return Keyterm(text=term, weight=number, sounds_like=aliases)


def _refusal(line: int, why: str) -> InvalidKeyterms:
    return InvalidKeyterms(f"Line {line} of the keyterms file: {why}.", "keyterms_file")

"""A table as LaTeX, for `\\input` into a document that loads booktabs and graphicx."""

from gaitid.reports.document import Cell, Table, show

_ESCAPES = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be taken for arguments of the line break above.
    "[": "{[}",
    "*": "{*}",
}
_LINE_CHARACTERS = 72  # about what fits the text width of the standard classes
_COLUMN_GAP = 2  # characters


def _text(text: str) -> str:
    return "".join(_ESCAPES.get(c, c) if c.isprintable() else " " for c in text)


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return _text(cell)
    return "--" if cell is None else show(cell).replace("-", "$-$")


def latex_table(table: Table, label: str) -> str:
    """A float with the table's title as its caption, and the label `tab:LABEL`."""
    first_row = table.rows[0] if table.rows else table.header
    alignment = "".join("l" if isinstance(cell, str) else "r" for cell in first_row)
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (table.header, *table.rows))
    tabular = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
    tabular += [*rows, r"\bottomrule", r"\end{tabular}"]
    columns = zip(table.header, *table.rows, strict=False)
    width = sum(max(len(show(cell)) for cell in column) + _COLUMN_GAP for column in columns)
    if width > _LINE_CHARACTERS:
        tabular = [r"\resizebox{\linewidth}{!}{%", *tabular[:-1], tabular[-1] + "}"]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_text(table.title)}}}",
        rf"\label{{tab:{label}}}",
        *tabular,
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"

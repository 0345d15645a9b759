"""Users' names, kept as text in each format that the study writes."""

import re

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, [ and * would be read as its options
    "*": "{*}",
}


def latex_text(text: str) -> str:
    r"""
    >>> print(latex_text("R&D_50%"))
    R\&D\_50\%
    """
    return text.translate(str.maketrans(_LATEX))


def markdown_text(text: str) -> str:
    r"""Escape what Markdown would act on. An underscore inside a word is plain already.

    >>> print(markdown_text("a|b <i> _c_ la_haute"))
    a\|b \<i\> \_c\_ la_haute
    """
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def spreadsheet_text(text: str) -> str:
    """
    >>> spreadsheet_text("=1+1"), spreadsheet_text("rf")
    ("'=1+1", 'rf')
    """
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

"""Plain tables for a terminal or a log."""


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Never cut to the terminal's width, so that no figure is lost. Empty columns are left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns, strict=True):
        print("  ".join(text.ljust(width) for text, width in zip(line, widths, strict=True)).rstrip())

"""How figures and tables are written."""

from collections.abc import Sequence

Row = dict[str, str]


def figure(value: float | None) -> str:
    """Three significant digits, but never fewer than all those before the point."""
    if value is None:
        return ""
    decimals = 0 if value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:,.{decimals}f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio >= 0.1 else f"{ratio:.2g}x"


def brief(shape: str) -> str:
    """Shortens "MxNxK:3,0,5" to "MxNxK, 8 rows in 3 groups"."""
    extents, _, groups = shape.partition(":")
    if not groups:
        return shape
    counts, _, alignment = groups.partition("@")
    rows = [int(count) for count in counts.split(",")]
    text = f"{extents}, {sum(rows):,} rows in {len(rows)} group{'s' if len(rows) > 1 else ''}"
    return text + (f", aligned to {alignment}" if alignment else "")


def percent(fraction: float) -> str:
    return f"{fraction:.1%}"


def table(rows: Sequence[Row], text_columns: int) -> str:
    """The first row names the columns. Empty columns are left out, and figures align right."""
    columns = [column for column in rows[0] if any(row.get(column) for row in rows)]
    rules = ["---" if i < text_columns else "---:" for i in range(len(columns))]
    cells = [[row.get(column, "").replace("|", "\\|") for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in [columns, rules, *cells])

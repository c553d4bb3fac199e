"""Exact answers about a table, by SQL. Needs only the standard library."""

import csv
import io
import re
import sqlite3
from contextlib import closing

from mcp_box import mcp

MAX_ROWS = 1000
# No leading zeros, so that a postal code stays text; no more digits than SQLite keeps.
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(?P<fraction>\.[0-9]+)?")


@mcp.tool(
    annotations={
        "readOnlyHint": True,
        "parameters": {
            "csv_text": {"description": "The table, with its column names in the first row"},
            "sql": {"description": "One SQLite query on the table `data`"},
        },
    }
)
def query_csv(csv_text: str, sql: str, delimiter: str = ",") -> dict:
    """Filter, group, sort or sum CSV data with SQL. Returns at most 1,000 rows."""
    lines = io.StringIO(csv_text.removeprefix("\ufeff"), newline="")
    table = [row for row in csv.reader(lines, delimiter=delimiter) if row]
    if not table:
        raise ValueError("csv_text is empty. Its first row must name the columns.")
    header, *records = table
    for number, record in enumerate(records, start=2):
        if len(record) != len(header):
            raise ValueError(f"Row {number} has {len(record)} cells; the header has {len(header)}.")

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({', '.join(map(quoted, header))})")
        database.executemany(
            f"INSERT INTO data VALUES ({', '.join('?' * len(header))})",
            ([typed(cell) for cell in record] for record in records),
        )
        cursor = database.execute(sql)
        rows = cursor.fetchmany(MAX_ROWS + 1)
        return {
            "columns": [column[0] for column in cursor.description or ()],
            "rows": rows[:MAX_ROWS],
            "truncated": len(rows) > MAX_ROWS,
        }


def quoted(column: str) -> str:
    return '"' + column.strip().replace('"', '""') + '"'


def typed(cell: str) -> int | float | str | None:
    if number := NUMBER.fullmatch(cell.strip()):
        return float(cell) if number["fraction"] else int(cell)
    return cell or None

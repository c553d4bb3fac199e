# /// script
# dependencies = ["duckdb"]
# ///
import tempfile

import duckdb

from mcp_box import mcp


@mcp.tool
def use_duckdb():
    with tempfile.TemporaryDirectory() as directory, duckdb.connect(f"{directory}/db") as database:
        database.sql("SELECT range AS n FROM range(1000000)").write_csv(f"{directory}/n.csv")
        rows = database.read_csv(f"{directory}/n.csv")
        return rows.aggregate("n % 3 AS rest, sum(n)", "rest").order("rest").fetchall()

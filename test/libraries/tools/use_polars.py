# /// script
# dependencies = ["polars"]
# ///
import polars as pl

from mcp_box import mcp


@mcp.tool
def use_polars():
    frame = pl.LazyFrame({"n": range(100_000)}).group_by(rest=pl.col("n") % 3)
    return frame.agg(pl.col("n").mean()).sort("rest").collect().to_dicts()

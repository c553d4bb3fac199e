# /// script
# dependencies = ["pandas", "pyarrow"]
# ///
import tempfile

import pandas as pd

from mcp_box import mcp


@mcp.tool
def use_pandas():
    times = pd.date_range("2024-03-30", periods=72, freq="h", tz="Europe/Berlin")
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pd.DataFrame({"sales": range(72)}, index=times).to_parquet(file.name)
        return pd.read_parquet(file.name).sales.resample("D").sum().tolist()

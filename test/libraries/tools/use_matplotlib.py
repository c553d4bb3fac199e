# /// script
# dependencies = ["matplotlib"]
# ///
import hashlib
import io

import matplotlib.pyplot as plt

from mcp_box import mcp


@mcp.tool
def use_matplotlib():
    figure, axes = plt.subplots()
    axes.plot([1, 4, 9])
    axes.set_title("Squares")
    figure.savefig(png := io.BytesIO(), format="png")
    return hashlib.sha256(png.getvalue()).hexdigest()

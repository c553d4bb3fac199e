# /// script
# dependencies = ["scipy"]
# ///
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from scipy.integrate import quad

from mcp_box import mcp


def area(power):
    return quad(lambda x: x**power, 0, 1)[0]


@mcp.tool
def use_scipy():
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        return list(pool.map(area, range(4)))

# /// script
# dependencies = ["openpyxl"]
# ///
import datetime
import io

import openpyxl

from mcp_box import mcp


@mcp.tool
def use_openpyxl():
    book = openpyxl.Workbook()
    book.active.append(["Größe", 1.5, datetime.date(2024, 2, 29), "=B1*2"])
    book.save(file := io.BytesIO())
    return [str(cell.value) for cell in openpyxl.load_workbook(file).active[1]]

# /// script
# dependencies = ["reportlab", "pypdf"]
# ///
import io

from pypdf import PdfReader
from reportlab.pdfgen.canvas import Canvas

from mcp_box import mcp


@mcp.tool
def use_pdf():
    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(72, 720, "Invoice 42")
    canvas.save()
    return PdfReader(file).pages[0].extract_text()

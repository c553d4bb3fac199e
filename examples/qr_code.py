"""A tool that returns a picture.

<requirements>
segno>=1.6
</requirements>
"""

import io
from typing import Annotated

import segno
from pydantic import Field

from mcp_box import Image, mcp


@mcp.tool(title="QR code", annotations={"readOnlyHint": True})
def qr_code(
    text: Annotated[str, Field(min_length=1, description="A link, or any other text")],
    scale: Annotated[int, Field(ge=1, le=20, description="Pixels for each square")] = 8,
) -> Image:
    """Draw a QR code as a PNG."""
    png = io.BytesIO()
    segno.make_qr(text).save(png, kind="png", scale=scale)
    return Image(data=png.getvalue())

# /// script
# dependencies = ["pillow"]
# ///
import hashlib
import io

from PIL import Image, ImageDraw, ImageFilter

from mcp_box import mcp


@mcp.tool
def use_pillow():
    image = Image.new("RGB", (120, 40), "white")
    ImageDraw.Draw(image).text((5, 5), "Hello", fill="navy", font_size=20)
    image.filter(ImageFilter.GaussianBlur(1)).save(jpeg := io.BytesIO(), "JPEG")
    return hashlib.sha256(jpeg.getvalue()).hexdigest()

# /// script
# dependencies = ["requests", "beautifulsoup4", "lxml"]
# ///
import requests
from bs4 import BeautifulSoup

from mcp_box import mcp


@mcp.tool
def use_scraping(web: int):
    with requests.Session() as session:
        pages = [session.get(f"http://127.0.0.1:{web}/{name}").text for name in ("a", "b")]
    return [BeautifulSoup(page, "lxml").h1.text for page in pages]

"""An ordinary server on the official SDK. It runs unchanged in the Box and by itself."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer


@asynccontextmanager
async def open_database(_: MCPServer) -> AsyncIterator[sqlite3.Connection]:
    with closing(sqlite3.connect(Path(__file__).with_suffix(".db"))) as database:
        database.execute("CREATE TABLE IF NOT EXISTS books (title TEXT PRIMARY KEY)")
        yield database


app = MCPServer("reading list", lifespan=open_database)


@app.tool()
async def add_book(title: str, ctx: Context) -> list[str]:
    """Put a book on the reading list, and return the whole list."""
    with ctx.request_context.lifespan_context as database:
        database.execute("INSERT OR IGNORE INTO books VALUES (?)", (title,))
        return [row[0] for row in database.execute("SELECT title FROM books ORDER BY title")]


@app.prompt()
def review_book(title: str) -> str:
    """Ask for a short review."""
    return f"Review {title} in three sentences, without giving away the ending."


if __name__ == "__main__":
    app.run(transport="streamable-http")

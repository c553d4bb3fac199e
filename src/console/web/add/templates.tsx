import type { VNode } from 'preact';
import { href } from '../router';
import { Icon } from '../ui/icon';

const greet = `from typing import Annotated, Literal

from pydantic import Field

GREETINGS = {"en": "Hello", "fr": "Bonjour", "es": "Hola"}


# The docstring and the types are what a model sees.
@mcp.tool()
def greet(
    name: Annotated[str, Field(description="Whom to greet")],
    language: Literal["en", "fr", "es"] = "en",
) -> str:
    """Greet someone by name."""
    print(f"Greeting {name} in {language}")
    return f"{GREETINGS[language]}, {name}!"
`;

const qrCode = `"""Packages are installed when you preview or save.

<requirements>
segno>=1.6
</requirements>
"""

import io

import segno

from mcp_box import Image


@mcp.tool()
def qr_code(text: str, scale: int = 6) -> Image:
    """Draw a link, or any other text, as a QR code."""
    png = io.BytesIO()
    segno.make_qr(text).save(png, kind="png", scale=scale)
    return Image(data=png.getvalue())
`;

const notes = `from pathlib import Path

# Files in /data survive restarts and new versions.
NOTES = Path("/data/notes.txt")


@mcp.tool()
def add_note(text: str) -> str:
    """Remember something for later."""
    with NOTES.open("a") as file:
        file.write(text + "\\n")
    return "Noted."


@mcp.tool()
def read_notes() -> str:
    """Read all that has been noted."""
    return NOTES.read_text() if NOTES.exists() else "No notes yet."
`;

export const TEMPLATES = [
  { name: 'greet', title: 'Say hello', about: 'One function, typed arguments', code: greet },
  {
    name: 'qr_code',
    title: 'Draw a QR code',
    about: 'Uses a package, returns an image',
    code: qrCode,
  },
  { name: 'notes', title: 'Keep notes', about: 'Two tools that share a file', code: notes },
];

export const BLANK = `@mcp.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b
`;

export function TemplateCards(): VNode {
  return (
    <div class="cards">
      {TEMPLATES.map(({ name, title, about }) => (
        <a href={href('add', 'file', name)}>
          <span>
            <strong>{title}</strong>
            <span class="hint">{about}</span>
          </span>
          <Icon name="chevron" />
        </a>
      ))}
    </div>
  );
}

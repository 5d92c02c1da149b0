"""Rendering a Jinja template. One in the project's templates/ folder shadows the built-in one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import jinja2
import msgspec

from orchestrator.catalog import search_path
from orchestrator.errors import InputError
from orchestrator.render.markup import MARKUPS
from orchestrator.render.table import Table


def render_template(name: str, **context: Any) -> str:
    """Templates named *.html.j2 escape what they print."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(search_path("templates")),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    try:
        return environment.get_template(name).render(context)
    except (jinja2.TemplateError, UnicodeError) as error:
        place = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(
            f"templates/{getattr(error, 'name', None) or name}{place}: {error}.",
            "Correct it, or remove it to use the built-in template.",
        ) from error


def render_blocks(name: str, format: str, **context: Any) -> str:
    """Renders a template that is written with `heading`, `paragraph`, `bullets` and `table`, in any format."""
    markup = MARKUPS[format]
    blocks = {block: getattr(markup, block) for block in ("heading", "paragraph", "bullets", "table")}
    body = re.sub(r"\n{3,}", "\n\n", render_template(name, **blocks, format=format, **context)).strip() + "\n"
    return render_template("page.html.j2", body=body) if format == "html" else body


def render_json(data: object) -> str:
    # msgspec leaves DEL and the C1 controls raw, and a terminal would obey them.
    text = msgspec.json.format(msgspec.json.encode(data), indent=2).decode()
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def render_listing(format: str, data: object, blocks: Sequence[str | Table]) -> str:
    """For commands whose output is a few paragraphs and tables: `data` as JSON, or else `blocks`."""
    return render_json(data) if format == "json" else render_blocks("listing.j2", format, blocks=blocks)

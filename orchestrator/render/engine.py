"""Rendering a Jinja template. One in the project's templates/ folder shadows the built-in one."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import jinja2
import msgspec
from markupsafe import Markup

from orchestrator.catalog import builtin_folder, search_path
from orchestrator.errors import InputError
from orchestrator.limits import MIB
from orchestrator.render.escape import visible
from orchestrator.render.markup import BlockWriter, HtmlWithBanner, Markdown
from orchestrator.render.table import Table
from orchestrator.render.terminal import PlainText
from orchestrator.results.hit_lists import PackedHits

# GitHub silently drops a step summary of over 1 MiB. The margin is for what else a step appends.
MARKDOWN_BYTES = MIB - 48 * 1024
_MARKDOWN_WRITERS_BY_LENGTH = (
    Markdown(),
    Markdown(200, 500),
    Markdown(50, 300),
    Markdown(20, 300),
    Markdown(5, 200),
)
_CUT_SHORT = "**The rest is left out, to fit GitHub's limit of 1 MiB; `--format json` has it all.**\n"


@jinja2.pass_eval_context
def _spell_out_controls(context: jinja2.nodes.EvalContext, value: object) -> object:
    is_users_text = context.autoescape and isinstance(value, str) and not hasattr(value, "__html__")
    return visible(str(value)) if is_users_text else value


class _CompiledTemplates(jinja2.BytecodeCache):
    """Caches compiled templates in memory between pages. Jinja checks each entry against its source."""

    code: ClassVar[dict[str, bytes]] = {}

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        bucket.bytecode_from_string(self.code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        self.code[bucket.key] = bucket.bytecode_to_string()


def template_environment() -> jinja2.Environment:
    """The Jinja environment, which looks for a template in the project and then among the built-in ones.

    Templates named *.html.j2 and *.svg.j2 escape what they print.
    """
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(search_path("templates")),
        autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
        bytecode_cache=_CompiledTemplates(),
        finalize=_spell_out_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _note_what_is_read(environment: jinja2.Environment, read: set[str]) -> None:
    """Makes the Jinja environment add to `read` the name of each variable and attribute that a template uses."""

    class Noting(jinja2.runtime.Context):
        def resolve_or_missing(self, key: str) -> Any:
            read.add(key)
            return super().resolve_or_missing(key)

    def noting(obj: Any, attribute: str) -> Any:
        read.add(attribute)
        return jinja2.Environment.getattr(environment, obj, attribute)

    environment.context_class, environment.getattr = Noting, noting  # type: ignore[method-assign]


def _with_every_section(name: str, context: dict[str, Any]) -> str:
    """Renders the page template `name`, and appends any built-in section that the template leaves out.

    So a user's copy of an older template still shows sections that were added later. templates/sections/NAME.j2 is
    appended if the template never read the variable NAME. A template that draws no table is assumed to be written from
    scratch, and gets nothing appended.
    """
    environment, read = template_environment(), set[str]()
    _note_what_is_read(environment, read)
    page = environment.get_template(name).render(context)
    if "table" not in read.intersection(context):
        return page
    context = {**context, "read": frozenset(read)}
    files = sorted((builtin_folder("templates") / "sections").glob("*.j2"))
    unknown = [environment.get_template(f"sections/{file.name}") for file in files if file.stem not in read]
    body, end, rest = page.partition("</main>") if context["format"] == "html" else (page, "", "")
    sections = filter(str.strip, (section.render(context) for section in unknown))
    return "\n".join([body, *sections]) + end + rest


def render_template(name: str, **context: Any) -> str:
    try:
        return _with_every_section(name, context)
    except (jinja2.TemplateError, UnicodeError) as error:
        place = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(
            f"templates/{getattr(error, 'name', None) or name}{place}: {error}.",
            "Correct it, or remove it to use the built-in template.",
        ) from error


def blocks_of(writer: BlockWriter) -> dict[str, Callable[..., str]]:
    """The functions, such as `heading` and `table`, with which a template writes in the writer's format.

    `fold` and `aside` are used as `{% call fold(title) %}`.
    """
    return {
        **{block: getattr(writer, block) for block in ("heading", "paragraph", "bullets", "table")},
        "fold": lambda title, caller: writer.fold(title, caller()),
        "aside": lambda title, caller, unless=False: caller() if unless else writer.aside(title, caller()),
    }


def script_context(*names: str) -> dict[str, str]:
    """Joins the named JavaScript templates into a page's one script.

    Returns the template variables `script` and `script_hash`, the hash for the page's Content-Security-Policy.
    """
    script = "".join(map(render_template, names))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"script": Markup(script), "script_hash": f"sha256-{digest}"}


def _cut_between_blocks(page: str) -> str:
    kept = page.encode()[: MARKDOWN_BYTES - 1024].decode(errors="ignore").rpartition("\n\n")[0] + "\n\n"
    open_folds = kept.count("\n<details>\n") - kept.count("\n</details>\n")
    return kept + "</details>\n\n" * open_folds + _CUT_SHORT


def render_with(writer: BlockWriter, name: str, format: str, context: dict[str, Any]) -> str:
    body = render_template(name, **blocks_of(writer), format=format, **context)
    return re.sub(r"\n{3,}", "\n\n", body).strip() + "\n"


def _framed(name: str, context: dict[str, Any]) -> str:
    assessment = context.get("assessment")
    outcome = context.get("outcome") or (assessment.brief if assessment else "")
    writer = HtmlWithBanner(f"samerun {name.removesuffix('.j2')}", outcome, assessment and assessment.tone)
    body = render_with(writer, name, "html", context)
    title = f"{writer.brand}: {writer.finding}" if writer.finding else "samerun"
    script = script_context("copy.js.j2") if "<pre>" in body else {}
    return render_template("page.html.j2", body=body, title=title, **script)


def render_blocks(name: str, format: str, **context: Any) -> str:
    """Renders a template that writes through functions such as `heading` and `table`, and so suits any format.

    `format` is text, markdown, html, or terminal, which is text fitted to the terminal on standard output.
    """
    if format == "html":
        return _framed(name, context)
    if format != "markdown":
        writer = PlainText.for_terminal() if format == "terminal" else PlainText()
        return render_with(writer, name, "text", context)
    for shorter in _MARKDOWN_WRITERS_BY_LENGTH:
        page = render_with(shorter, name, format, context)
        if len(page.encode()) <= MARKDOWN_BYTES:
            return page
    return _cut_between_blocks(page)


def _as_builtin(value: PackedHits | str) -> object:
    """Packed hits as a list, and a `Caveat` or any other subclass of str as plain text."""
    return list(value) if isinstance(value, PackedHits) else str.__str__(value)


def render_json(data: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(data, enc_hook=_as_builtin), indent=2).decode()
    # msgspec leaves DEL and the C1 controls raw, and a terminal would obey them. The test saves a slow search.
    if "\x7f" in text or not text.isascii():
        text = re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)
    return text + "\n"


def render_listing(format: str, data: object, blocks: Sequence[str | Table]) -> str:
    """Renders a short command's output: `data` for JSON, and otherwise the paragraphs and tables in `blocks`."""
    return render_json(data) if format == "json" else render_blocks("listing.j2", format, blocks=blocks)

"""Reading YAML safely, and without changing how a value is spelled."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import yaml

from orchestrator import limits
from orchestrator.errors import InputError

_TAG = "tag:yaml.org,2002:"
# YAML 1.1 reads `no` as false, `010` as 8 and `12:30` as 750. Here such a value stays text.
_UNQUOTED_TYPES = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "0|-?[1-9][0-9]{0,17}",
    "float": r"-?[0-9]+\.[0-9]+",
    "merge": "<<",
}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(_TAG + name, re.compile(rf"(?:{pattern})\Z")) for name, pattern in _UNQUOTED_TYPES.items()]
    }

    def construct_float_or_text(self, node: yaml.ScalarNode) -> float | str:
        """Reads a decimal as a number only if that keeps its spelling: `1.5` is one, but `1.10` stays text."""
        text: str = node.value
        return float(text) if repr(float(text)) == text else text

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # JMESPath can only look up keys that are text.
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
                key.tag = _TAG + "str"
        super().flatten_mapping(node)


_Loader.add_constructor(_TAG + "float", _Loader.construct_float_or_text)


class _Size(NamedTuple):
    values: int
    characters: int


def _check_size(text: str, source: str) -> None:
    """Refuses YAML that would be too large or too deep with its aliases expanded, before anything is built from it."""
    values = characters = 0
    anchored: dict[str | None, _Size] = {}
    open_collections: list[tuple[str | None, _Size]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, _Size(values, characters)))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            anchored[anchor] = _Size(values - before.values, characters - before.characters)
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = _Size(1, len(event.value))
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_collections):
                raise InputError(f"{source}: the alias `*{event.anchor}` contains itself.", "Remove it.")
            size = anchored.get(event.anchor, _Size(0, 0))
            values, characters = values + size.values, characters + size.characters
        if len(open_collections) > limits.YAML_DEPTH:
            problem = f"{source}: is nested more than {limits.YAML_DEPTH} levels deep."
            raise InputError(problem, "Check that it is the right file.")
        if values > limits.YAML_VALUES or characters > limits.YAML_BYTES:
            raise InputError(
                f"{source}: with its aliases written out, it passes the limit of "
                f"{limits.YAML_VALUES:,} values or {limits.in_mib(limits.YAML_BYTES)}.",
                "Check that it is the right file, or split it.",
            )


def _refuse_repeated_keys(node: yaml.Node) -> None:
    """Raises if a mapping has a key twice. The YAML library would silently keep the last value."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key `{key.value}` stands twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
            _refuse_repeated_keys(value)


def yaml_documents(text: str, source: str) -> list[Any]:
    """The value of each document in `text` that is not empty."""
    try:
        _check_size(text, source)
        loader, documents = _Loader(text), []
        while loader.check_node():
            node = loader.get_node()
            assert node is not None
            _refuse_repeated_keys(node)
            documents.append(loader.construct_document(node))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = f"{source}{line}: is not valid YAML: {error.problem}."
        raise InputError(problem, "Correct the syntax there.") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        # The library raises Python's own errors for a value that does not fit its tag, as in `!!int x`.
        problem = f"{source}: is not valid YAML: {' '.join(str(error).split())}."
        raise InputError(problem, "Correct that value.") from error
    return [document for document in documents if document is not None]

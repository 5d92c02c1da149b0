import textwrap

import pytest

from orchestrator.retriever.languages import scanner_for
from orchestrator.retriever.terms import split_terms


def scan(path, text):
    return list(scanner_for(path)(textwrap.dedent(text).lstrip("\n")))


def outline(symbols):
    return [(symbol.line, symbol.kind, symbol.name) for symbol in symbols]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("parseHTTPHeader", ["parse", "http", "header", "parsehttpheader"]),
        ("_parse_http_header", ["parse", "http", "header", "parsehttpheader"]),
        ("queries, classes; status", ["query", "class", "status"]),
        ("Кэш — utf8", ["кэш", "utf", "8", "utf8"]),
        ("-- _ ?!", []),
    ],
)
def test_terms(text, terms):
    assert split_terms(text) == terms


def test_python():
    symbols = scan(
        "a.py",
        '''
        # How long to wait.
        TIMEOUT: float = 3
        EXAMPLE = """
        def not_code(): pass
        """
        class Store(Base):
            @cached
            async def load(
                self, key: str = "a:)",
            ) -> dict[str, int]:  # noqa
                r"""Read one record."""
                def inner(): pass
        if TIMEOUT:
            def late(): pass
        else: x = 1
        ''',
    )
    assert outline(symbols) == [
        (2, "variable", "TIMEOUT"),
        (3, "variable", "EXAMPLE"),
        (6, "class", "Store"),
        (8, "method", "load"),
        (12, "function", "inner"),
        (14, "function", "late"),
    ]
    assert [symbol.doc for symbol in symbols[:4]] == ["# How long to wait.", "", "", '"""Read one record."""']
    assert symbols[3].signature == 'async def load( self, key: str = "a:)", ) -> dict[str, int]'


def test_python_of_any_age_is_read():
    symbols = scan("a.py", "def old():\n    print 'x'\ndef new[T](x: T):\n    type Y = int\ndef broken(:\n")
    assert [symbol.name for symbol in symbols] == ["old", "new", "broken"]


def test_go():
    symbols = scan(
        "a.go",
        """
        const (
        \t// Quiet prints nothing.
        \tQuiet Level = iota
        \tLoud // the default
        )
        var usage = `
        func notCode() {}
        `
        type Set[T any] struct {
        \titems []T
        }
        // Add stores a value.
        func (s *Set[T]) Add(v interface{},
        \tagain bool) error {
        }
        func Map[T any](x T) {}
        """,
    )
    assert outline(symbols) == [
        (3, "constant", "Quiet"),
        (4, "constant", "Loud"),
        (6, "variable", "usage"),
        (9, "type", "Set"),
        (13, "method", "Add"),
        (16, "function", "Map"),
    ]
    assert symbols[1].signature == "Loud"
    assert symbols[4].signature == "func (s *Set[T]) Add(v interface{}, again bool) error"
    assert symbols[4].doc == "// Add stores a value."


def test_javascript():
    symbols = scan(
        "a.js",
        """
        const fs = require('fs')
        const TICK = /[`'"]/
        /**
        Open a door.

        function notCode() {}
        */

        export default async function open(door) {
          if (door) {
            knock(door, function () {
            })
          }
        }
        app.close = function (door) {}
        const lock = async (door) => `
        function notCodeEither() {}`
        app.on('ring', function answer(bell) {})
        """,
    )
    assert outline(symbols) == [
        (2, "variable", "TICK"),
        (9, "function", "open"),
        (15, "function", "close"),
        (16, "function", "lock"),
        (18, "function", "answer"),
    ]
    assert "Open a door." in symbols[1].doc


def test_typescript():
    symbols = scan(
        "a.ts",
        """
        export type Id<T> = string;
        export interface Named { name: string }
        export const enum Mode { On }
        export abstract class Pool<T> {
          // Slots in use.
          @observable
          get #busy(): number { return 0; }
          private async take<K>(
            key: K,
          ): Promise<T> {
            release(key);
          }
        }
        """,
    )
    assert outline(symbols) == [
        (1, "type", "Id"),
        (2, "interface", "Named"),
        (3, "enum", "Mode"),
        (4, "class", "Pool"),
        (7, "method", "#busy"),
        (8, "method", "take"),
    ]
    assert symbols[4].doc.strip() == "// Slots in use."

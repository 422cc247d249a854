"""What the text of a user's module tells without running it."""

import ast
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.own_code.places import normalised

_MAX_NAME = 255


@dataclass(frozen=True)
class Source:
    """`digest` leaves out comments, layout and what runs only in a script.

    `imports` are top-level names, and `words` any names used.
    """

    digest: str
    imports: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()


def read_source(path: Path) -> Source:
    content = path.read_bytes()
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):
        return Source(digest(content))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not (_is_docstring(each) or _is_main_block(each))]
    imports, words, strings = set[str](), set[str](), set[str]()
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports |= {alias.name.partition(".")[0] for alias in node.names}
            case ast.ImportFrom(module=str(module), level=0):
                imports.add(module.partition(".")[0])
            case ast.Call(
                func=ast.Attribute(attr="import_module") | ast.Name(id="import_module"),
                args=[ast.Constant(value=str(module)), *_],
            ):
                imports.add(module.partition(".")[0])
            case ast.alias(name=word) | ast.Attribute(attr=word) | ast.Name(id=word):
                words.add(word)
            case ast.Constant(value=str(text)):
                strings.add(text)
    return Source(digest(ast.unparse(tree)), frozenset(imports), frozenset(words), frozenset(strings))


def files_named(strings: Iterable[str], folders: Iterable[Path]) -> Iterator[Path]:
    """The files that `strings` name from one of `folders`, alone or as a folder and a file in it."""
    names = [text for text in strings if 0 < len(text) <= _MAX_NAME and text.isprintable()]
    for folder in folders:
        # Unlike Path's, these never raise, whatever the text.
        inner = [folder / name for name in names if os.path.isdir(folder / name)]  # noqa: PTH112
        candidates = (each / name for each in (folder, *inner) for name in names)
        yield from (normalised(each) for each in candidates if os.path.isfile(each))  # noqa: PTH113


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

"""Hashes of settings, data and code, which tell a current result from a stale one."""

import ast
import hashlib
import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import pie_dist
from pie_dist.registry import is_built_in

PACKAGE = Path(pie_dist.__file__).parent


def digest(*parts: Any) -> str:
    """A hash of plain values, arrays and dataclasses, the same on every machine."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def seed_from(*parts: Any) -> int:
    """52 bits, so that the seed survives a spreadsheet's floating point."""
    return int(digest(*parts)[:13], 16)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_digest(module: str) -> str:
    """A hash of a module and of all that it imports from beside it. Comments and layout do not count."""
    return digest(sorted(_parsed(path, path.stat().st_mtime_ns)[0] for path in source_files(module)))


def source_files(module: str) -> set[Path]:
    """The file of a module, and those that it imports, at any depth, from its folder or from pie_dist.

    The imports are read from the source, because a learner may import its kernels only when it fits.
    """
    spec = find_spec(module)
    if spec is None:
        raise ModuleNotFoundError(f"No module named '{module}'")
    file = Path(spec.origin or "")
    root = file.parents[module.count(".") + (file.name == "__init__.py")]
    # The neighbours of an installed package are other people's libraries.
    installed = is_built_in(module) or root.name in ("site-packages", "dist-packages")
    found, unread = {file}, [file]
    while unread:
        path = unread.pop()
        for level, parts in _parsed(path, path.stat().st_mtime_ns)[1]:
            if level:
                stem = path.parents[level - 1].joinpath(*parts)
            elif parts[0] == "pie_dist" and len(parts) > 1:
                stem = PACKAGE.joinpath(*pie_dist.HOMES.get(parts[1], parts[1]).split("."), *parts[2:])
            elif (
                parts[0] != "pie_dist"
                and not path.is_relative_to(PACKAGE)
                and (not installed or parts[0] == module.partition(".")[0])
            ):
                stem = root.joinpath(*parts)
            else:
                continue
            new = {each for each in (stem.with_suffix(".py"), stem / "__init__.py") if each.is_file()} - found
            found |= new
            unread += new
    return found


@cache
def _parsed(path: Path, modified: int) -> tuple[str, list[tuple[int, list[str]]]]:
    """A file's hash, and the modules that it may import, as (relative level, name parts)."""
    if path.suffix != ".py":
        return file_digest(path), []
    tree = ast.parse(path.read_bytes())
    imports = list(_imports(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _is_docstring(each)]
    return digest(ast.unparse(tree)), imports


def _imports(tree: ast.AST) -> Iterator[tuple[int, list[str]]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            yield from ((node.level, [*module, alias.name]) for alias in node.names)
            if module:
                yield node.level, module


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return str(value)

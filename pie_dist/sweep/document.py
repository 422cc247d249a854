"""From a sweep file's YAML to plain values.

An alias (`*name`) repeats a part of the file, so a few lines can stand for more than any machine holds. The file is
therefore measured as a graph, in which each part occurs once, before any value is built from it.
"""

import re
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from pie_dist.errors import NUMBER_ADVICE, InputError, brief, shorten
from pie_dist.tables.text import read_text

MAX_SIZE = 2_000_000
"""Both the file's bytes, and the characters of its keys and values with every alias written out."""
MAX_DEPTH = 30
MAX_TEXT_LENGTH = 10_000
MAX_DIGITS = 100

_TOO_DEEP = f"lists and blocks are nested more than {MAX_DEPTH} deep. Flatten them, or close an open bracket."
_TAG = "tag:yaml.org,2002:"
# What word processors and web pages put in. YAML takes these for part of a name.
_ODD_SPACE = "[\u00a0\u2000-\u200b\u202f\u3000\ufeff]"
_LOOKALIKES = {
    re.compile(rf"(^-?|:){_ODD_SPACE}|{_ODD_SPACE}(#|$)"): (
        "Replace the non-breaking or invisible spaces with ordinary ones."
    ),
    re.compile("^[“”„‘]"): 'Replace the curly quotes with straight ones (").',
}


@dataclass(frozen=True)
class _Extent:
    """A part of the file with its aliases written out."""

    size: int
    depth: int


def read_document(path: Path) -> Any:
    """What the file says, or an error that names the line and the remedy."""
    if (n_bytes := path.stat().st_size) > MAX_SIZE:
        raise InputError(
            f"{path} has {n_bytes:,} bytes; the limit for a sweep file is {MAX_SIZE:,}. "
            "Check that it is the right file, or split the sweep."
        )
    text, yaml = read_text(path), YAML(typ="safe", pure=True)
    try:
        root = _only_document(yaml, text)
        _measure(root, yaml, {})
        return yaml.constructor.construct_document(root)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    # The parser meets an unknown `%YAML` version or an impossible escape with one of Python's own errors.
    except (YAMLError, AssertionError, OverflowError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {_syntax_problem(error, text)}") from None


def _only_document(yaml: YAML, text: str) -> Node:
    roots = (root for root in yaml.compose_all(text) if root.tag != f"{_TAG}null")
    if (first := next(roots, None)) is None:
        raise InputError("the file is empty. Give `learners`, and either `games` or `data`.")
    if (second := next(roots, None)) is not None:
        raise _at(second, "a second document starts here. Remove the `---`, or give each sweep a file.")
    return first


def _measure(node: Node, yaml: YAML, seen: dict[Node, _Extent | None]) -> _Extent:
    """Check a node and all below it. `seen` holds None for those that we are still inside."""
    if node in seen:
        if (extent := seen[node]) is None:
            anchor = shorten(node.anchor)
            raise _at(node, f"the anchor &{anchor} contains itself. Remove the alias inside it.")
        return extent
    seen[node] = None
    if isinstance(node, ScalarNode):
        _check_scalar(node, yaml)
        extent = _Extent(len(node.value) + 1, 0)
    else:
        children = chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
        below = [_measure(child, yaml, seen) for child in children]
        extent = _Extent(1 + sum(e.size for e in below), 1 + max((e.depth for e in below), default=0))
        _check_collection(node, extent)
    seen[node] = extent
    return extent


def _check_scalar(node: ScalarNode, yaml: YAML) -> None:
    text, kind = node.value, str(node.tag).removeprefix(_TAG)
    if kind == "int" and len(text) > MAX_DIGITS:
        raise _at(node, f"a whole number has {len(text):,} digits; the limit is {MAX_DIGITS}. Shorten it.")
    if len(text) > MAX_TEXT_LENGTH:
        raise _at(
            node,
            f"{brief(text)} has {len(text):,} characters; the limit for one value is {MAX_TEXT_LENGTH:,}. "
            "Write several values as a list, [a, b].",
        )
    if kind == "str" and not node.style and (advice := _lookalike_advice(text)):
        raise _at(node, f"{brief(text)} would be read as it stands. {advice}")
    if kind not in ("str", "merge"):
        try:
            yaml.constructor.construct_object(node)
        except (ValueError, LookupError, OverflowError):
            kind = "date" if kind == "timestamp" else kind
            problem = f"{brief(text)} is not a valid {kind}. Correct it, or put it in quotes."
            raise _at(node, problem) from None


def _check_collection(node: Node, extent: _Extent) -> None:
    if extent.depth > MAX_DEPTH:
        raise _at(node, _TOO_DEEP)
    if extent.size > MAX_SIZE:
        raise _at(
            node,
            f"with its aliases (*name) written out, this has {extent.size:,} characters; "
            f"the limit is {MAX_SIZE:,}. Use fewer aliases inside anchors, or split the sweep.",
        )
    if node.tag not in (f"{_TAG}map", f"{_TAG}seq"):
        raise _at(node, f"the tag {brief(str(node.tag))} has no meaning in a sweep file. Remove it.")
    if isinstance(node, MappingNode):
        _check_keys(node)
    elif isinstance(node, SequenceNode) and node.flow_style:
        _check_commas(node.value)


def _check_keys(mapping: MappingNode) -> None:
    """The library does not look for a repeated key in a block that has a merge key."""
    keys, previous = set(), None
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise _at(key, "a list or a block stands where a name should. Remove its brackets.")
        if previous is not None and _look_like_one_number(previous, key):
            raise _split_number(previous, key)
        if key.value in keys:
            raise InputError(
                f'duplicate key "{shorten(key.value)}" at line {key.start_mark.line + 1}. Keep one of the two.'
            )
        keys.add(key.value)
        previous = value


def _check_commas(items: list[Node]) -> None:
    """Refuse `[0,1, 0,3]` and `[1,000]`, whose commas YAML takes for separators. `[1,2,3]` is a plain list."""
    pairs = list(pairwise(items))
    joined = [_look_like_one_number(*pair) for pair in pairs]
    uses_points = any(item.tag == f"{_TAG}float" and "." in item.value for item in items)
    in_twos = not all(joined) and not any(map(all, pairwise(joined))) and not uses_points
    for (left, right), is_joined in zip(pairs, joined, strict=True):
        if is_joined and (in_twos or re.match(r"0\d", right.value)):
            raise _split_number(left, right)


def _look_like_one_number(left: Node, right: Node) -> bool:
    if left.tag != f"{_TAG}int" or not isinstance(right, ScalarNode) or right.style:
        return False
    only_a_comma_between = right.start_mark.index == left.end_mark.index + 1
    return only_a_comma_between and bool(re.fullmatch(r"\d+([eE][-+]?\d+)?", right.value))


def _split_number(left: Node, right: Node) -> InputError:
    written = brief(f"{left.value},{right.value}")
    return _at(left, f"{written} may be one number or two. {NUMBER_ADVICE} Between two, put ', '.")


def _lookalike_advice(text: str) -> str:
    return next((advice for pattern, advice in _LOOKALIKES.items() if pattern.search(text)), "")


def _syntax_problem(error: Exception, text: str) -> str:
    if not isinstance(error, MarkedYAMLError) or (mark := error.problem_mark) is None:
        return " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
    start = error.context_mark
    context = f" ({error.context} from line {start.line + 1})" if start and start.line != mark.line else ""
    # The parser may stumble only on the line after the cause.
    lines = "\n".join(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1])
    words = re.split(r"[ \r\n\[{]", lines)
    advice = "Replace the tabs with spaces." if "\t" in lines else max(map(_lookalike_advice, words))
    if "```" in lines:
        advice = "Remove the lines of ``` around the sweep."
    place = f"at line {mark.line + 1}, column {mark.column + 1}"
    return f"{shorten(str(error.problem))} {place}{context}. {advice or 'Check the indentation, brackets and quotes.'}"


def _at(node: Node, problem: str) -> InputError:
    return InputError(f"line {node.start_mark.line + 1}: {problem}")

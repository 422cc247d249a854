"""Settings are a constructor's annotated arguments: declared once, checked alike in Python and in specs."""

import inspect
import re
from collections.abc import Mapping
from datetime import date
from functools import cache, partial
from typing import Annotated, Any, get_type_hints

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError

from pie_dist.errors import NUMBER_ADVICE, InputError, brief, suggest

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Several = Annotated[int, Field(ge=2)]

REQUIRED = inspect.Parameter.empty

_YES_OR_NO = re.compile("yes|no|on|off", re.IGNORECASE)
_NUMBER_WITH_COMMA = re.compile(r"[-+]?\d[\d.]*(,\d+)+(\.\d+)?([eE][-+]?\d+)?")


def defaults_of(cls: type) -> dict[str, Any]:
    """Each setting of `cls` with its default, or `REQUIRED`."""
    return dict(_defaults(cls))


@cache
def _defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


@cache
def _adapter(cls: type, name: str) -> TypeAdapter[Any]:
    hints = get_type_hints(cls.__init__, include_extras=True)  # type: ignore[misc]
    undeclared = Annotated[Any, AfterValidator(partial(_unless_misread, _defaults(cls)[name]))]
    return TypeAdapter(hints.get(name, undeclared), config=ConfigDict(arbitrary_types_allowed=True))


def _unless_misread(default: Any, value: Any) -> Any:
    """A setting without a type takes anything, but YAML's `no` is text, which a class would take for true."""
    misread = _YES_OR_NO if isinstance(default, bool) else _NUMBER_WITH_COMMA
    if isinstance(default, int | float) and isinstance(value, str) and misread.fullmatch(value):
        raise ValueError("it would be passed on as text")
    return value


def check_value(adapter: TypeAdapter[Any], value: Any, field: str, *, strict: bool = True) -> Any:
    """`value` as its declared type, or an error that names `field`."""
    try:
        return adapter.validate_python(value, strict=strict)
    except ValidationError as error:
        first = error.errors()[0]
        shown = value if isinstance(value, date) else brief(value)
        reason = _spelling_advice(value, first["type"]) or f"{first['msg']}."
        raise InputError(f"{field}: {shown} is not allowed. {reason}") from None


def _spelling_advice(value: Any, error_type: str) -> str:
    """The remedy for a value that was meant as the right type, but is spelt as another."""
    if error_type == "string_type" and isinstance(value, date | int | float):
        return "It must be text, so put it in quotes."
    if error_type == "int_type" and isinstance(value, float) and value.is_integer():
        return "Write a whole number in digits alone, as in 1000."
    if not isinstance(value, str):
        return ""
    if error_type in ("bool_type", "value_error") and _YES_OR_NO.fullmatch(value):
        return "Write true or false."
    if error_type in ("int_type", "float_type", "value_error") and _NUMBER_WITH_COMMA.fullmatch(value):
        return f"{NUMBER_ADVICE} Several go in a list, [1, 2]."
    return ""


def check_settings(
    cls: type, values: Mapping[str, Any], where: str, *, strict: bool = True
) -> dict[str, Any]:
    """`values` as the types that `cls` declares. Errors name the field as `where.name`."""
    known, prefix = defaults_of(cls), where and f"{where}."
    for name in values:
        if name not in known:
            raise InputError(f"{prefix}{name}: unknown setting. {suggest(name, known)}")
    return {
        name: check_value(_adapter(cls, name), value, f"{prefix}{name}", strict=strict)
        for name, value in values.items()
    }

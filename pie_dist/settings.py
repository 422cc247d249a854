"""Settings are a constructor's annotated arguments: declared once, checked alike in Python and in specs."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from pie_dist.errors import InputError, suggest

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Several = Annotated[int, Field(ge=2)]

REQUIRED = inspect.Parameter.empty


def defaults_of(cls: type) -> dict[str, Any]:
    """Each setting of `cls` with its default, or `REQUIRED`."""
    return dict(_defaults(cls))


@cache
def _defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


@cache
def _adapter(cls: type, name: str) -> TypeAdapter[Any]:
    hint = get_type_hints(cls.__init__, include_extras=True).get(name, Any)  # type: ignore[misc]
    return TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True))


def check_value(adapter: TypeAdapter[Any], value: Any, field: str, *, strict: bool = True) -> Any:
    """`value` as its declared type, or an error that names `field`."""
    try:
        return adapter.validate_python(value, strict=strict)
    except ValidationError as error:
        raise InputError(f"{field}: {value!r} is not allowed. {error.errors()[0]['msg']}.") from None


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

"""A flag for each field of a settings model, so that a setting is declared once."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_origin

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings

from earmark.options import refusal

S = TypeVar("S", bound=BaseSettings)


def with_settings(kind: type[S]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's first parameter with flags, which override the environment."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run(**values: Any) -> None:
            flags = {name: values.pop(name) for name in kind.model_fields}
            try:
                settings = kind(
                    **{name: value for name, value in flags.items() if value is not None}
                )
            except ValidationError as error:
                raise refusal(error.errors()[0]) from None
            command(settings, **values)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = own + [_flag(name, field) for name, field in kind.model_fields.items()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        return run

    return decorate


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    default = field.get_default(call_default_factory=True)
    shown = (
        ",".join(default) if isinstance(default, list) else "" if default is None else str(default)
    )
    option = typer.Option(
        "--" + name.replace("_", "-"),
        help=f"{field.description} (EARMARK_{name.upper()})",
        show_default=shown or False,
    )
    # pydantic converts and checks the text, as it does the environment's.
    text: Any = list[str] if get_origin(field.annotation) is list else str
    annotation = Annotated[(bool if field.annotation is bool else text) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )

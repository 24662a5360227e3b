"""The refusals that more than one reader of requests gives."""

from collections.abc import Iterable

from crossfarm.errors import FieldError
from crossfarm.messages import Message, shown, suggestion


def unknown_field(name: str, known: Iterable[str]) -> FieldError:
    hint = suggestion(name, known)
    message = Message("A request has no field {name}. {hint}", name=shown(name), hint=hint)
    return FieldError(field=shown(name), message=message)


def several_abis() -> Message:
    return Message("Several ABIs make a bundle. Send abis to /api/v1/bundles, or give abi.")


def at_odds(first: str, first_value: object, second: str, second_value: object) -> Message:
    return Message(
        "{first} asks for {first_value}, but {second} for {second_value}. Keep one.",
        first=first,
        first_value=shown(first_value),
        second=second,
        second_value=shown(second_value),
    )

"""Prints the kinds that the installed SDKs know, as JSON."""

import json
from typing import Annotated, Literal, get_args, get_origin, get_type_hints

from anthropic.types import beta
from openai.types import responses


def literals(hint: object) -> set[str]:
    if get_origin(hint) is Literal:
        return set(get_args(hint))
    return {value for inner in get_args(hint) for value in literals(inner)}


def kinds(union: object) -> set[str]:
    if get_origin(union) is Annotated:
        return kinds(get_args(union)[0])
    if members := get_args(union):
        return {kind for member in members for kind in kinds(member)}
    if fields := getattr(union, "model_fields", None):
        return literals(fields["type"].annotation)
    return literals(get_type_hints(union).get("type"))


unions = {
    "responses output": responses.ResponseOutputItem,
    "responses input": responses.ResponseInputItemParam,
    "responses event": responses.ResponseStreamEvent,
    "responses tool": responses.ToolParam,
    "messages output": beta.BetaContentBlock,
    "messages input": beta.BetaContentBlockParam,
    "messages event": beta.BetaRawMessageStreamEvent,
    "messages delta": beta.BetaRawContentBlockDelta,
    "messages tool": beta.BetaToolUnionParam,
}
print(json.dumps({name: sorted(kinds(union)) for name, union in unions.items()}))

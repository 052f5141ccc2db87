"""Prints the kinds of output that the installed SDKs know, as JSON."""

import json
from typing import get_args

from anthropic.types.beta import BetaContentBlock
from openai.types.responses import ResponseOutputItem


def kinds(union: object) -> list[str]:
    models = get_args(get_args(union)[0])
    return [kind for model in models for kind in get_args(model.model_fields["type"].annotation)]


print(json.dumps({"/v1/responses": kinds(ResponseOutputItem), "/v1/messages": kinds(BetaContentBlock)}))

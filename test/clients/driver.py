"""What the Python drivers share. driver_test.go describes jobs and results."""

import json
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pydantic import BaseModel


class Answer(BaseModel):
    text: str


@dataclass
class Job:
    gateway: str
    api: str
    stream: bool
    structured: bool
    chained: bool
    azure: bool
    tools: list[dict]
    says: list[str]
    model: str = ""
    ran: list[str] = field(default_factory=list)

    def run(self, name: str) -> str:
        self.ran.append(name)
        return next(tool["result"] for tool in self.tools if tool["name"] == name)


def serve(converse: Callable[[Job], Iterator[str]]) -> None:
    """converse yields the text that is shown after each of the customer's messages."""
    for line in sys.stdin:
        job, turns, error = Job(**json.loads(line)), [], ""
        try:
            for text in converse(job):
                turns.append({"text": text, "ran": job.ran})
                job.ran = []
        except Exception:
            error = traceback.format_exc()
        print(json.dumps({"turns": turns, "error": error}), flush=True)

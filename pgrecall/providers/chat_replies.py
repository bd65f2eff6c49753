"""The JSON object in a model's reply, and the ways in which asking for one can fail."""

import json
import re
from typing import Any

from pgrecall.errors import PgrecallError

_THOUGHTS = re.compile(r"<(think|thinking)>.*?(?:</\1>|\Z)\s*", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*["}]')


class LlmError(PgrecallError):
    """The model gave no usable answer."""


class LlmUnavailable(LlmError):
    """It can't be reached, refuses the key, or has not been allowed. Further calls would fail too."""


class LateReply(LlmError):
    """No reply came in time."""


class CutOffReply(LlmError):
    """The reply ends early. A smaller request may succeed."""


class PromptTooLarge(LlmError):
    """The request is beyond the model's context. A smaller one may succeed."""


class MalformedReply(LlmError):
    """The reply is not what was asked for."""


def json_object(text: str, speaker: str) -> dict[str, Any]:
    """The reply's one object, whatever thoughts, fences and pleasantries surround it."""
    text = _without_thoughts(text.strip())
    start = _OBJECT_START.search(text)
    if not start or text[: start.start()].rstrip().endswith("["):
        raise MalformedReply(f"{speaker} did not reply with a JSON object. Try again, or set PGRECALL_LLM_MODEL.")
    try:
        found, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and _ends_early(error):
            raise cut_off(speaker) from None
        raise MalformedReply(f"{speaker} replied with broken JSON. Try again, or set PGRECALL_LLM_MODEL.") from None
    if _OBJECT_START.search(text, end):
        raise MalformedReply(f"{speaker} replied with several JSON objects. Try again, or set PGRECALL_LLM_MODEL.")
    return dict(found)


def cut_off(speaker: str) -> CutOffReply:
    return CutOffReply(f"The reply of {speaker} was cut off. Try again, or set PGRECALL_LLM_MODEL.")


def _without_thoughts(text: str) -> str:
    """Only those that come first: the answer itself may quote a memory about such tags."""
    while thought := _THOUGHTS.match(text):
        text = text[thought.end() :]
    # Some servers put the opening tag in the prompt.
    thoughts, _, answer = text.partition("</think>")
    return answer if _OBJECT_START.search(answer) and not thoughts.startswith(("{", "`")) else text


def _ends_early(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or not re.search(r"[\]},]", error.doc[error.pos :])

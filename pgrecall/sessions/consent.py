"""When a sync may run. Transcripts leave the machine only if the user has turned that on."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

from pgrecall.base.environment import environment
from pgrecall.config import Settings
from pgrecall.gate import may_store_transcripts

RECURSION_GUARDS = ("PGRECALL_DISABLE_RECURSION", "ACP_MEMORY_DISABLE_RECURSION")


def refusal(settings: Settings) -> str | None:
    """Why transcripts may not be stored, if they may not."""
    if may_store_transcripts(settings):
        return None
    return (
        "Transcripts are not synced, because PGRECALL_DATABASE_URL is set and they could leave this machine. "
        "To allow that, set PGRECALL_REMOTE_TRANSCRIPTS=true, or say yes in `pgrecall init`."
    )


def may_sync_unasked(settings: Settings) -> bool:
    """For a hook or a timer."""
    return not ("sessions" in settings.hidden_toolsets or refusal(settings) or is_nested())


def sync_marker(settings: Settings, event: Literal["polled", "synced"]) -> Path:
    """Its time is when a poll last began, or a sync last ended, for that database."""
    return settings.data_dir / "service" / f"{sha256(str(settings.database_url).encode()).hexdigest()[:12]}.{event}"


def is_nested() -> bool:
    """Whether an agent that a sync started has started this process. If it synced too, there would be no end."""
    return any(environment().get(name, "").strip().lower() not in ("", "0", "false") for name in RECURSION_GUARDS)

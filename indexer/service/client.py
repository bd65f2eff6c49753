"""Having a call carried out: by the service, which has the imports, the model and the connections ready, or here."""

import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgrecall.base.environment import acting_for, environment
from pgrecall.base.progress import SILENT, Progress
from pgrecall.errors import PgrecallError
from pgrecall.ops.requests import Answer, Call, Request

from .address import ServiceAddress
from .protocol import DescribeService, StopService
from .wire import Declined, Unanswered, exchange

if TYPE_CHECKING:
    from pgrecall.config import Settings
    from pgrecall.db.database import Database


def ask(call: Call, progress: Progress, otherwise: Callable[[], Answer]) -> Answer:
    """`otherwise` carries the call out in this process."""
    for _ in range(0 if call.request.IS_HEAVY else 2):
        if not (reached := _reach(call)):
            break
        try:
            return _exchange(*reached, call, progress)
        except Unanswered:
            continue  # its successor gets the call
        except Declined:
            break
    return otherwise()


def ask_service(call: Call) -> Answer | None:
    """For what only the service can do."""
    with suppress(Declined):
        if reached := _reach(call):
            return _exchange(*reached, call, SILENT)
    return None


def perform_here(call: Call, progress: Progress, confirm: Callable[[str], bool] | None = None) -> Answer:
    """On a connection of its own."""
    from pgrecall.db.connect import connect_for_call
    from pgrecall.db.read_ahead import Habits
    from pgrecall.ops.running import Runner

    from .updating import LocalUpdater

    def connect(settings: "Settings", progress: Progress) -> "Database":
        """A distant login takes as long as the operation's imports, and a hook has no time for one after the other."""
        if not settings.database_url:
            return connect_for_call(settings, progress)
        importing = threading.Thread(target=import_module, args=[call.request.OPERATION.partition(":")[0]], daemon=True)
        importing.start()
        try:
            return connect_for_call(settings, progress)
        finally:
            importing.join()

    habits = None if call.source == "job" else Habits()
    runner = Runner(connect, LocalUpdater(call.source == "hook"), confirm, habits)
    return runner.perform(call, call.settings(), progress)


def service_state() -> dict[str, Any]:
    """Without starting it."""
    answer = _tell(ServiceAddress.of(environment()), DescribeService())
    return (answer and answer.fields) or {"running": False}


def stop_services(data_dir: Path) -> None:
    for address in ServiceAddress.all_in(data_dir):
        stop_service(address)


def stop_service(address: ServiceAddress) -> None:
    _tell(address, StopService())


def _tell(address: ServiceAddress, request: Request) -> Answer | None:
    with suppress(Declined, OSError):
        if sys.platform != "win32" and (connection := address.dial()):
            return _exchange(address, connection, Call(request, "/", {}), SILENT)
    return None


def _reach(call: Call) -> tuple[ServiceAddress, socket.socket] | None:
    """None if it is turned off, or can't run here. A running one reads the settings itself, which spares an import."""
    if sys.platform == "win32":
        return None
    with acting_for(call.environ, call.cwd), suppress(OSError, PgrecallError):  # a bad setting is met again, here
        address = ServiceAddress.of(call.environ)
        if connection := address.dial() or (_is_wanted(call) and address.start(call.environ)):
            return address, connection
    return None


def _is_wanted(call: Call) -> bool:
    """A hook leaves nothing on a machine where pgrecall has not been used."""
    settings = call.settings()
    return settings.watch and bool(call.request.MAKES_DATABASE or settings.database_url or settings.data_dir.is_dir())


def _exchange(address: ServiceAddress, connection: socket.socket, call: Call, progress: Progress) -> Answer:
    return Answer(**exchange(address, connection, call.as_message(), progress))

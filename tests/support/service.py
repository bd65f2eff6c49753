"""The service, seen from outside."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil

from pgrecall.base.environment import acting_for
from pgrecall.indexer.service.address import ServiceAddress
from pgrecall.indexer.service.client import service_state, stop_service, stop_services
from tests.support.agent import eventually, is_alive

# The command, which then tells whether it needed the database driver.
_TELLING = """
import atexit, sys
from pgrecall.indexer.cli import main
atexit.register(lambda: print("psycopg" in sys.modules))
main()
"""


def run_telling_who_did(app, *arguments):
    """What the user sees, and whether the command did the work itself."""
    command = [sys.executable, "-P", "-c", _TELLING, *arguments]
    result = subprocess.run(command, cwd=app.cwd, env=app.environ, capture_output=True, text=True)
    *lines, itself = result.stdout.splitlines()
    return (result.returncode, lines, result.stderr), itself == "True"


def services(app):
    return _services_in(app.settings.data_dir)


def _services_in(data_dir):
    found = []
    for address in ServiceAddress.all_in(data_dir):
        with suppress(psutil.NoSuchProcess):
            found += [psutil.Process(pid)] if (pid := address.pid()) else []
    return [process for process in found if is_alive(process) and process.pid != os.getpid()]


def workers(app):
    """Whoever started them."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "pgrecall.indexer.service.worker" in process.cmdline():
                found += [process] if process.environ().get("PGRECALL_HOME") == app.variables["PGRECALL_HOME"] else []
    return found


def state_of(app):
    with acting_for(app.environ):
        return service_state()


def wait_for_background_work(app):
    eventually(lambda: not state_of(app).get("jobs"))


def end_detached_workers(app):
    """With the service off, they outlive the command that wanted them, and would work on the next test's database."""
    locks = app.settings.data_dir / "locks"
    if any(locks.glob("*.starter")):
        running = workers(app)
        for worker in running:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        eventually(lambda: not any(map(is_alive, running)))
        for marker in locks.glob("*.start*"):
            marker.unlink()


def end_other_services(app):
    """Those of the same data folder that a test has started with another HOME."""
    own = ServiceAddress.of(app.environ)
    for address in set(ServiceAddress.all_in(own.data_dir)) - {own}:
        stop_service(address)


def end_services(data_dir):
    """They log only what is a fault of ours, which their clients have then hidden by doing the work themselves."""
    running = _services_in(data_dir)
    stop_services(data_dir)
    eventually(lambda: not any(map(is_alive, running)))
    assert [text for log in (data_dir / "service").glob("*.log") if (text := log.read_text())] == []

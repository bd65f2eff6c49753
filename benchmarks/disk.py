"""The disk that a repository's index takes at codestral-embed's width, and how long its exact vector search takes."""

import argparse
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import numpy as np

from pgrecall.db.queries import parse_queries
from pgrecall.providers.remote_embedders import CODESTRAL_DIMENSIONS

from .measuring import timed
from .product import BIN, fresh_product
from .workspace import Workspace

_SQL = parse_queries((Path(__file__).parent / "disk.sql").read_text())
_RANDOM = np.random.default_rng(1)


def _vector() -> list[int]:
    """Noise, which compresses no better than a real one."""
    return [*_RANDOM.integers(-9_999, 9_999, CODESTRAL_DIMENSIONS).tolist()]


class _Embedder(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"embedding": _vector()} for _ in texts]}).encode())

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.disk", description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    arguments = parser.parse_args()
    settings = Workspace(arguments.work, arguments.work.resolve()).settings("disk")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Embedder) as server, fresh_product(settings) as product:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        chosen = {"EMBEDDER": "openai", "EMBEDDING_URL": f"http://127.0.0.1:{server.server_port}", "WATCH": "false"}
        variables = product.environment | {f"PGRECALL_{name}": value for name, value in chosen.items()}
        empty: dict[str, int] = dict(product.db.execute(_SQL["tables"]))
        timed([BIN / "pgrecall", "index"], arguments.repository, variables)
        ((checkout, windows),) = product.db.execute(_SQL["checkout"])
        sizes = {name: size - empty[name] for name, size in product.db.execute(_SQL["tables"])}
        times = []
        for _ in range(20):
            vector, started = str(_vector()), time.perf_counter()
            product.db.rows("search.nearest", checkout=checkout, vector=vector, wanted=100, method="exact")
            times.append(time.perf_counter() - started)
    each = {name: size // windows for name, size in {**sizes, "all": sum(sizes.values())}.items() if size >= windows}
    print(json.dumps({"windows": windows, "bytes_a_window": each, "exact_ms": round(median(times) * 1000)}, indent=1))


if __name__ == "__main__":
    main()

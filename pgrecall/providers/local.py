"""all-MiniLM-L6-v2, quantised, on this machine's CPU. It is fetched once, at a pinned revision, and checked by hash."""

import os
import re
import threading
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from pgrecall.base.locks import locked
from pgrecall.base.processes import usable_cores
from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.errors import DownloadFailed, EmbedderUnavailable
from pgrecall.providers.embedder import Limits, ModelSpec, Vectors

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = {
    "tokenizer.json": ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    "model.onnx": ("onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
}
_TOTAL_BYTES = 23_684_031
MODEL = ModelSpec("local", REPOSITORY, 384)
LONGEST_INPUT = 128
"""Tokens. Time grows with length, and a query says what it is about at its start."""
GRAPH = Path(__file__).with_name("minilm.onnx")
"""A faster order of the same arithmetic, over the downloaded weights. `benchmarks/model_graph.py` writes it."""
_loading = threading.Lock()


class LocalEmbedder:
    model = MODEL
    dollars_per_million_tokens: float | None = None

    def __init__(self, settings: Settings, progress: Progress = SILENT) -> None:
        """Downloads the model if it is missing."""
        self.limits = Limits(input_tokens=400, batch_inputs=32, batch_tokens=8_000, concurrent_requests=usable_cores())
        try:
            self._folder = ensure_model(settings.cache_dir, progress)
        except DownloadFailed as error:
            raise EmbedderUnavailable(str(error)) from error

    def embed(self, texts: Sequence[str], timeout: float) -> Vectors:
        import numpy as np

        with _loading:
            tokenizer, session = _load(self._folder)
        vectors: Vectors = session.run(
            None, {"ids": [np.array(tokenizer.encode(text).ids, np.int64) for text in texts]}
        )[0]
        return vectors


def _import_runtime() -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # noqa: TID251 - the library reads the process's own
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise EmbedderUnavailable(
            "The local model needs onnxruntime, which an Intel Mac has only up to Python 3.13. "
            "Install pgrecall with that Python, or choose another PGRECALL_EMBEDDER."
        ) from None
    from tokenizers import Tokenizer

    return onnxruntime, Tokenizer


@cache
def _load(folder: Path) -> tuple[Any, Any]:
    """Once for the process, under `_loading`. Any number of threads may use the two at once."""
    onnxruntime, tokenizer_type = _import_runtime()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    try:
        tokenizer = tokenizer_type.from_file(str(folder / "tokenizer.json"))
        session = onnxruntime.InferenceSession(GRAPH.read_bytes(), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # both libraries raise bare Exceptions
        raise EmbedderUnavailable(f"The local model is damaged. Delete {folder} to download it again.") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST_INPUT)
    return tokenizer, session


def model_folder(cache_dir: Path) -> Path:
    return cache_dir / f"minilm-{REVISION[:8]}"


def is_downloaded(cache_dir: Path) -> bool:
    return all(os.path.isfile(model_folder(cache_dir) / name) for name in _FILES)


def ensure_model(cache_dir: Path, progress: Progress) -> Path:
    folder = model_folder(cache_dir)
    if is_downloaded(cache_dir):
        return folder
    progress.stage("Downloading the embedding model", _TOTAL_BYTES, "bytes")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / "download.lock"):
            for name, (remote_name, expected) in _FILES.items():
                if not (folder / name).is_file():
                    _download(remote_name, expected, folder / name, progress)
    except Exception as error:  # the hub's client lets its transports' errors through, which share no root
        raise DownloadFailed(
            f"Can't download {REPOSITORY} from Hugging Face: {_cause(error)}. "
            "Check the network and run `pgrecall index` again, or set PGRECALL_EMBEDDER=none."
        ) from error
    return folder


def _download(remote_name: str, expected: str, target: Path, progress: Progress) -> None:
    from tempfile import TemporaryDirectory

    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.utils import logging, tqdm  # type: ignore[attr-defined]

    class Reporter(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, amount: float | None = 1) -> None:
            progress.advance(int(amount or 0))

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    # A download retries for 23 seconds on a machine with no network. This fails at once.
    get_hf_file_metadata(hf_hub_url(REPOSITORY, remote_name, revision=REVISION), token=False)
    with TemporaryDirectory(dir=target.parent) as scratch:
        fetched = hf_hub_download(
            REPOSITORY, remote_name, revision=REVISION, cache_dir=scratch, token=False, tqdm_class=Reporter
        )
        file = Path(str(fetched)).resolve()
        if sha256(file.read_bytes()).hexdigest() != expected:
            raise ValueError(f"{remote_name} arrived damaged")
        file.replace(target)


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    reason = str(getattr(error, "strerror", None) or error).strip().partition("\n")[0] or type(error).__name__
    return re.sub(r"//[^/\s]*@", "//", reason)[:200].rstrip(".")

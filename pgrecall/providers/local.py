"""all-MiniLM-L6-v2, quantised, on this machine's CPU."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pgrecall.base.processes import usable_cores
from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.errors import DownloadFailed, EmbedderUnavailable
from pgrecall.providers.embedder import Limits, ModelSpec, Vectors
from pgrecall.providers.local_files import REPOSITORY, ensure_model, is_downloaded, model_folder

MODEL = ModelSpec("local", REPOSITORY, 384)
LONGEST_INPUT = 128
"""Tokens. Time grows with length, and a query says what it is about at its start."""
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
        rows = []
        # One text a run: the model scales its integers to the batch, so batched vectors would depend on their company.
        for text in texts:
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            rows.append(session.run(None, feed)[0][0].mean(axis=0))
        return np.array(rows, np.float32)


def preload(cache_dir: Path) -> None:
    """Start loading the model, if it is here, on another core."""
    if not is_downloaded(cache_dir):
        return
    # On this thread: importing holds the GIL anyway, and two threads importing one package can see it half made.
    _import_runtime()

    def load() -> None:
        with _loading, suppress(EmbedderUnavailable):
            _load(model_folder(cache_dir))

    threading.Thread(target=load).start()


def _import_runtime() -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    return onnxruntime, Tokenizer


@cache
def _load(folder: Path) -> tuple[Any, Any]:
    onnxruntime, tokenizer_type = _import_runtime()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        tokenizer = tokenizer_type.from_file(str(folder / "tokenizer.json"))
        session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    except Exception as error:  # both libraries raise bare Exceptions
        raise EmbedderUnavailable(f"The local model is damaged. Delete {folder} to download it again.") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST_INPUT)
    return tokenizer, session

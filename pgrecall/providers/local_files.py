"""The local model's files, fetched once from Hugging Face at a pinned revision and checked against their hashes."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any

from pgrecall.base.locks import locked
from pgrecall.base.progress import Progress
from pgrecall.errors import DownloadFailed

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = {
    "tokenizer.json": ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    "model.onnx": ("onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
}
_TOTAL_BYTES = 23_684_031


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
    import re

    while error.__cause__:
        error = error.__cause__
    reason = str(getattr(error, "strerror", None) or error).strip().partition("\n")[0] or type(error).__name__
    return re.sub(r"//[^/\s]*@", "//", reason)[:200].rstrip(".")

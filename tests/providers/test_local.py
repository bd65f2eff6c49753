"""The local model runs by a graph of our own, over the published weights."""

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from pgrecall.base.progress import SILENT
from pgrecall.config import load_settings
from pgrecall.providers import local

TEXTS = ["x", "cache: evict the oldest entry when it is full", "请求 超时 retry", "a long text, " * 80, "(empty)"]


def test_a_vector_is_that_of_the_published_graph_whatever_its_company():
    folder = local.ensure_model(load_settings().cache_dir, SILENT)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    published, embedder = onnxruntime.InferenceSession(folder / "model.onnx"), local.LocalEmbedder(load_settings())
    for text, ours in zip(TEXTS, embedder.embed(TEXTS, 60), strict=True):
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        theirs = published.run(None, feed)[0][0].mean(axis=0)
        assert theirs @ ours > 0.99 * np.linalg.norm(theirs) * np.linalg.norm(ours)
        assert np.array_equal(embedder.embed([text], 60)[0], ours)

"""Writes pgrecall/providers/minilm.onnx, and compares its speed and its vectors with those of the published graph.

The published graph scales its integers to the whole batch, so a text's vector depends on its company unless each text
is run alone. But then all 10 MB of weights pass through the CPU's cache for every text. This graph does the same
arithmetic, still on one text at a time, but takes all the texts through each half of a layer before the next. It holds
no weights, only their places in the published file.
"""

import argparse
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pgrecall.base.progress import SILENT
from pgrecall.config import load_settings
from pgrecall.providers import local

HEADS, HEAD_WIDTH, LAYERS = 12, 32, 6
_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "FusedMatMul", "Gelu"}


class Builder:
    def __init__(self, published: Path) -> None:
        self._bytes, graph = published.read_bytes(), onnx.load(published).graph
        self._weights = {tensor.name: tensor for tensor in graph.initializer}
        self._matrices = {
            node.name.strip("/").rpartition("/")[0].replace("/", "."): node.input[1].removesuffix("_quantized")
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }
        self._names = (f"v{number}" for number in count())
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        texts = self._for_each(self._embedded, "ids", TensorProto.INT64)
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            texts = self._for_each(lambda text, layer=layer: self._attended(text, layer), texts)  # type: ignore[misc]
            texts = self._for_each(lambda text, layer=layer: self._fed_forward(text, layer), texts)  # type: ignore[misc]
        means = self._for_each(lambda text: self._op("ReduceMean", text, axes=[0]), texts)
        vectors = helper.make_tensor_value_info(self._op("ConcatFromSequence", means, axis=0), TensorProto.FLOAT, None)
        ids = helper.make_tensor_sequence_value_info("ids", TensorProto.INT64, None)
        graph = helper.make_graph(self._nodes, "minilm", [ids], [vectors])
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=8, opset_imports=operators)

    def _embedded(self, ids: str) -> str:
        def rows(table: str, take: Callable[[str], str]) -> str:
            name = f"embeddings.{table}_embeddings.weight"
            scale, zero = self._weight(f"{name}_scale"), self._weight(f"{name}_zero_point")
            return self._op("DequantizeLinear", take(self._weight(f"{name}_quantized")), scale, zero)

        words = rows("word", lambda table: self._op("Gather", table, ids))
        kind = rows("token_type", lambda table: self._op("Gather", table, self._integers(0)))
        places = rows("position", lambda table: self._op("Slice", table, self._integers(0), self._op("Shape", ids)))
        return self._normalised(self._op("Add", words, kind), places, "embeddings")

    def _attended(self, text: str, layer: str) -> str:
        joined = self._dense(text, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        heads = self._swapped(self._op("Reshape", joined, self._integers(-1, 3 * HEADS, HEAD_WIDTH)))
        query, key, value = parts = [next(self._names) for _ in range(3)]
        self._nodes.append(helper.make_node("Split", [heads], parts))
        scores = self._op("Softmax", self._op("FusedMatMul", query, key, transB=1, alpha=HEAD_WIDTH**-0.5))
        mixed = self._swapped(self._op("MatMul", scores, value))
        mixed = self._op("Reshape", mixed, self._integers(-1, HEADS * HEAD_WIDTH))
        output = f"{layer}.attention.output"
        return self._normalised(self._dense(mixed, f"{output}.dense"), text, output)

    def _fed_forward(self, text: str, layer: str) -> str:
        wide = self._op("Gelu", self._dense(text, f"{layer}.intermediate.dense"))
        return self._normalised(self._dense(wide, f"{layer}.output.dense"), text, f"{layer}.output")

    def _dense(self, rows: str, *parts: str) -> str:
        """The parts' outputs, side by side. The weights' zero points are all 0."""

        def joined(name_of: Callable[[str], str]) -> str:
            weights = [self._weight(name_of(part)) for part in parts]
            return self._op("Concat", *weights, axis=-1) if len(weights) > 1 else weights[0]

        matrix = joined(lambda part: f"{self._matrices[part]}_quantized")
        scale = joined(lambda part: f"{self._matrices[part]}_scale")
        return self._op("DynamicQuantizeMatMul", rows, matrix, scale, "", joined(lambda part: f"{part}.bias"))

    def _normalised(self, one: str, other: str, part: str) -> str:
        weight, bias = (self._weight(f"{part}.LayerNorm.{name}") for name in ("weight", "bias"))
        return self._op("LayerNormalization", self._op("Add", one, other), weight, bias, epsilon=1e-12)

    def _swapped(self, tensor: str) -> str:
        return self._op("Transpose", tensor, perm=[1, 0, 2])

    def _for_each(self, step: Callable[[str], str], sequence: str, element: int = TensorProto.FLOAT) -> str:
        outer, self._nodes, self._tensors = self._nodes, [], []
        given = helper.make_tensor_value_info(next(self._names), element, None)
        made = helper.make_tensor_value_info(step(given.name), TensorProto.FLOAT, None)
        body, self._nodes = helper.make_graph(self._nodes, "step", [given], [made], self._tensors), outer
        return self._op("SequenceMap", sequence, body=body)

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        domain = "com.microsoft" if kind in _RUNTIME_OPERATORS else None
        self._nodes.append(helper.make_node(kind, inputs, [output := next(self._names)], domain=domain, **attributes))
        return output

    def _integers(self, *numbers: int) -> str:
        self._tensors.append(numpy_helper.from_array(np.array(numbers, np.int64), name := next(self._names)))
        return name

    def _weight(self, name: str) -> str:
        values = numpy_helper.to_array(self._weights[name])
        tensor = numpy_helper.from_array(values, next(self._names))
        if values.ndim:
            place = {"location": "model.onnx", "offset": self._bytes.index(tensor.raw_data), "length": values.nbytes}
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        self._tensors.append(tensor)
        return str(tensor.name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.model_graph", description=__doc__)
    parser.add_argument("texts", type=Path, help="a file with a text to try on each line")
    texts = parser.parse_args().texts.read_text().splitlines()
    settings = load_settings()
    folder = local.ensure_model(settings.cache_dir, SILENT)
    local.GRAPH.write_bytes(Builder(folder / "model.onnx").model().SerializeToString())

    runtime, _ = local._import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session, tokenizer = runtime.InferenceSession(folder / "model.onnx", options), local._load(folder)[0]

    def published(text: str) -> Any:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, feed)[0][0].mean(axis=0)

    embedder, seconds, cosines = local.LocalEmbedder(settings), np.zeros(2), []
    for start in range(0, len(texts), embedder.limits.batch_inputs):
        batch, began = texts[start : start + embedder.limits.batch_inputs], time.process_time()
        theirs, between = np.array([*map(published, batch)]), time.process_time()
        ours = embedder.embed(batch, 0)
        seconds += between - began, time.process_time() - between
        cosines += [*(theirs * ours).sum(axis=1) / np.linalg.norm(theirs, axis=1) / np.linalg.norm(ours, axis=1)]
    before, after = seconds / len(texts) * 1000
    print(f"{before:.2f} ms of CPU a text as published, {after:.2f} by this graph; least cosine {min(cosines):.6f}")


if __name__ == "__main__":
    main()

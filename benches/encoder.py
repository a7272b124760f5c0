"""pbg's encoder beside ONNX Runtime's 8-bit all-MiniLM-L6-v2, on the same cores and texts."""

import argparse
import json
import os
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy
import onnxruntime
from tokenizers import Tokenizer

from box import Box, Json
from inputs import write_history
from speed import milliseconds

MOST_TOKENS = 256
BATCH_SIZES = (1, 8, 32)


class Reference:
    """`folder` has the model's tokenizer.json and model_quantized.onnx."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        self.session = onnxruntime.InferenceSession(folder / "model_quantized.onnx", options)

    def embed(self, texts: list[str], batch_size: int = 1) -> None:
        """Texts of like length share a batch, which is this runtime's best case."""
        tokens = sorted((encoding.ids for encoding in self.tokenizer.encode_batch(texts)), key=len)
        for first in range(0, len(tokens), batch_size):
            batch = tokens[first : first + batch_size]
            ids = numpy.array([one + [0] * (len(batch[-1]) - len(one)) for one in batch])
            self.session.run(None, {"input_ids": ids, "attention_mask": numpy.sign(ids), "token_type_ids": 0 * ids})

    def rate(self, texts: list[str], batch_size: int) -> int:
        began = time.perf_counter()
        self.embed(texts, batch_size)
        return round(len(texts) / (time.perf_counter() - began))


def backlog(box: Box, reference: Reference) -> Json:
    """Turns a second. pbg's time is that of a whole `pbg sync`, which also reads and stores them."""
    with closing(sqlite3.connect(box.store / "memory.db")) as store:
        rows = store.execute("SELECT text FROM unembedded JOIN passages USING (key)")
        texts = [text.partition("\n\n[tools: ")[0] for (text,) in rows]
    theirs = {f"ONNX Runtime, batches of {size}": reference.rate(texts, size) for size in BATCH_SIZES}
    tokens = sum(len(encoding.ids) for encoding in reference.tokenizer.encode_batch(texts))
    return {"turns": len(texts), "tokens": tokens, "pbg": round(len(texts) / box.cost("sync")[0])} | theirs


def measure(binary: Path, onnx: Path, turns: int, transcripts: Path | None = None) -> Json:
    box, reference = Box(binary, model=True), Reference(onnx)
    if transcripts is None:
        write_history(box.home, box.project, turns)
    box.ok("ingest", "sessions", *[transcripts.resolve()] if transcripts else [], "--settle-minutes", 0)
    figures: Json = {"turns a second": backlog(box, reference), "--version": milliseconds(partial(box.ok, "--version"))}
    for tokens in (14, 48, 128):
        text = " ".join(["word"] * (tokens - 2))
        figures[f"ms for {tokens} tokens"] = {
            "pbg, a new process": milliseconds(partial(box.ok, "model", "embed", "--query", text)),
            "ONNX Runtime, loaded": milliseconds(partial(reference.embed, [text])),
        }
    return figures | {"ms to load ONNX Runtime's model": milliseconds(partial(Reference, onnx))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("onnx", type=Path, help="a folder with tokenizer.json and model_quantized.onnx")
    parser.add_argument("--turns", type=int, default=2000, help="how many to generate")
    parser.add_argument("--transcripts", type=Path, help="real ones, in place of generated turns")
    print(json.dumps(measure(**vars(parser.parse_args()))))

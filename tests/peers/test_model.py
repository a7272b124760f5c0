"""The real embedding model: its vectors against ONNX Runtime's, its download, and the recall it gives."""

import os
import shutil
from pathlib import Path

import numpy
import onnxruntime
import pytest
from tokenizers import Tokenizer

import coding
import locomo
import scale
import speed
from box import Box
from support import PBG, PEERS, ROOT, SHARED, stand_in

TEXTS = [
    "Round tax per line, because the ledger rejects totals that do not add up.",
    "getQuoteTotals() in src/billing/tax_rules.py:41 raises SQLSTATE[HY000]",
    "Die Größe der Straße, café, İstanbul; 税金は行ごとに丸める 😀 a\u200bb",
    "x",
    "a long text " * 80,
]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_vectors_match_the_reference_runtime(text):
    tokenizer = Tokenizer.from_file(str(PEERS / "reference/tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    ids = numpy.array([tokenizer.encode(text).ids])
    given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
    pooled = onnxruntime.InferenceSession(PEERS / "reference/model.onnx").run(None, given)[0][0].mean(axis=0)
    ours = Box(PBG, model=True).json("model", "embed", text)["vector"]
    assert numpy.abs(pooled / numpy.linalg.norm(pooled) - ours).max() < 1e-4


def test_a_download_with_the_wrong_checksum_is_thrown_away(box):
    model = Path(box.env.pop("PB_GRAPHITI_MODELS")) / "sentence-transformers--all-MiniLM-L6-v2"
    del box.env["PB_GRAPHITI_EMBEDDER"]

    def hub(request):
        name = request.path.partition("/resolve/")[2].partition("/")[2]
        return 200, {}, "other weights" if name == "model.safetensors" else (model / name).read_text()

    with stand_in(hub) as server:
        box.env["HF_ENDPOINT"] = server.url
        done = box.run("model", "install")
    assert done.returncode == 1 and "checksum" in done.stderr and not os.listdir(box.store / "models")


def test_meaning_finds_what_keywords_miss_and_another_model_embeds_again():
    box = Box(PBG, model=True)
    box.ok("remember", "The courier loses parcels every December.")
    box.ok("remember", "Invoices are numbered without gaps.")
    box.ok("sync")
    question = "why do packages go missing around Christmas"
    assert box.recall("--mode", "keyword", question) == [] and "courier" in box.hook("user-prompt", prompt=question)
    box.ok("remember", "Santa's packages ship on Christmas Eve.")
    assert {"courier", "packages"} <= {word for one in box.recall(question) for word in one["text"].split()}
    copy = shutil.copytree(PEERS / "models/sentence-transformers--all-MiniLM-L6-v2", box.home / "other")
    box.env["PB_GRAPHITI_EMBEDDER"] = str(copy)
    assert box.json("status")["unembedded"] == 3
    assert box.json("sync")["unembedded"] == 0 and box.recall("--mode", "semantic", question)


@pytest.mark.parametrize(("model", "helped", "recall", "first"), [(False, 53, 79, 73), (True, 82, 82, 75)])
def test_recall_quality_holds(model, helped, recall, first):
    prompts = coding.score(PBG, ROOT / "benches/data/coding", model=model)
    assert prompts["helped"] >= helped and prompts["noise"] <= 10
    talks = locomo.score(PBG, SHARED / "eval/locomo", model=model)
    assert talks["questions"] == 383 and talks["recall@10"] >= recall and talks["episode@1"] >= first


def test_the_speed_benchmarks_run(monkeypatch):
    monkeypatch.setattr(speed, "RUNS", 1)
    assert speed.measure(PBG, 400, model=True)["hooks"].keys() == speed.CALLS.keys()
    assert len(scale.measure(PBG, 0.002)) == 2 * len(scale.READERS)

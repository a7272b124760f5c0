"""The real embedding models: their vectors against the reference runtime's, their files, and the recall they give."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy
import pytest

import coding
import encoder
import languages
import locomo
import scale
import speed
from box import Box
from support import PBG, PEERS, ROOT, SHARED, stand_in

DEFAULT = PEERS / "models/sentence-transformers--all-MiniLM-L6-v2"
MODELS = ["all-MiniLM-L6-v2", languages.MULTILINGUAL, "all-mpnet-base-v2", "e5-small-v2"]


def vector_of(box, text, *flags):
    return numpy.array(box.json("model", "embed", text, *flags)["vector"])


@pytest.mark.parametrize("model", MODELS)
def test_vectors_match_the_reference_runtime(model):
    box, reference = Box(PBG, model=model), json.loads((PEERS / "vectors.json").read_text())
    (cases,) = (cases for name, cases in reference.items() if name.endswith(f"/{model}"))
    cosines = [vector_of(box, text, *["--query"] * is_query) @ vector for text, is_query, vector in cases]
    print(f"{model}: mean {numpy.mean(cosines):.4f}, least {min(cosines):.4f}")
    assert numpy.mean(cosines) > 0.99 and min(cosines) > 0.97


def test_a_prefix_is_not_doubled():
    box = Box(PBG, model="e5-small-v2")
    assert list(vector_of(box, "query: tax")) == list(vector_of(box, "tax", "--query")) != list(vector_of(box, "tax"))


@pytest.mark.parametrize("model", MODELS[1:])
def test_the_gate_holds_for_every_model(model):
    prompts = coding.score(PBG, ROOT / "benches/data/courses", model=model)
    assert prompts["helped"] >= 55 and prompts["noise"] <= 14


@pytest.mark.parametrize("pair", [("de", "en"), ("zh", "en"), ("en", "de"), ("en", "zh")], ids="-".join)
def test_a_question_finds_a_memory_in_another_language(pair):
    score = languages.score(PBG, languages.MULTILINGUAL, *pair)
    assert score["first"] >= 55 and score["helped"] >= 35 and score["noise"] <= 17


def test_a_model_of_an_earlier_release_is_packed_and_its_vectors_stay():
    box = Box(PBG, model=True)
    box.ok("remember", "The courier loses parcels every December.")
    box.ok("sync")
    folder = shutil.copytree(DEFAULT, box.home / "models" / DEFAULT.name, ignore=shutil.ignore_patterns("*.packed"))
    box.env["PB_GRAPHITI_MODELS"] = str(folder.parent)
    with closing(sqlite3.connect(box.store / "memory.db")) as store, store:
        store.execute("UPDATE upkeep SET vector_space = json_remove(vector_space, '$.span', '$.centres')")
    assert box.json("status")["unembedded"] == 0
    box.ok("sync")
    (packed,) = folder.glob("*.packed")
    whole = packed.read_bytes()
    packed.write_bytes(whole[: len(whole) // 2])
    assert box.recall("--mode", "semantic", "packages go missing") and packed.read_bytes() == whole


def test_a_folder_of_the_users_is_not_written_to_and_a_change_in_it_is_noticed():
    box = Box(PBG, model=True)
    folder = shutil.copytree(DEFAULT, box.home / "own", ignore=shutil.ignore_patterns("*.packed"))
    box.env["PB_GRAPHITI_EMBEDDER"], files = str(folder), os.listdir(folder)
    before = vector_of(box, "tax")
    shutil.copy(PEERS / "models/intfloat--e5-small-v2/model.safetensors", folder)
    assert vector_of(box, "tax") @ before < 0.9 and os.listdir(folder) == files


def test_a_download_with_the_wrong_checksum_is_thrown_away(box):
    model = Path(box.env.pop("PB_GRAPHITI_MODELS")) / "sentence-transformers--all-MiniLM-L6-v2"
    del box.env["PB_GRAPHITI_EMBEDDER"]

    def hub(request):
        name = request.path.partition("/resolve/")[2].partition("/")[2]
        if not (model / name).exists():
            return 404, {}, ""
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
    copy = shutil.copytree(DEFAULT, box.home / "other")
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
    assert encoder.measure(PBG, PEERS / "onnx", 20)["turns a second"]["turns"] == 20

"""Writes the vectors that sentence-transformers gives some texts with each model. It runs in its own environment."""

import json
import sys
from pathlib import Path

from sentence_transformers import SentenceTransformer

PREFIXES = {
    "sentence-transformers/all-MiniLM-L6-v2": ("", ""),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("", ""),
    "sentence-transformers/all-mpnet-base-v2": ("", ""),
    "intfloat/e5-small-v2": ("query: ", "passage: "),
}
DATA = Path(__file__).parents[2] / "benches/data"
AWKWARD = [
    "getQuoteTotals() in src/billing/tax_rules.py:41 raises SQLSTATE[HY000]",
    "Die Größe der Straße, café, İstanbul; 税金は行ごとに丸める 😀 a\u200bb ｆｕｌｌ　ｗｉｄｔｈ ﬁn…\tend",
    "Налог округляется по строкам. يتم تقريب الضريبة. कर प्रति पंक्ति. 세금은 줄마다 반올림",
    "x",
    "a long text " * 38,
]


def rows(path):
    return [json.loads(line) for line in (DATA / path).read_text().splitlines()]


def main(output):
    cases = rows("languages/cases.jsonl")[:4]
    queries = AWKWARD + [text for case in cases for text in case["prompt"].values()]
    passages = [text for case in cases for text in case["note"].values()]
    passages += [row["episode_body"] for row in rows("coding/memories.jsonl")[:12]]
    vectors = {}
    for name, prefixes in PREFIXES.items():
        model, vectors[name] = SentenceTransformer(name, device="cpu"), []
        for is_query, prefix, texts in zip((True, False), prefixes, (queries, passages), strict=True):
            found = model.encode([prefix + text for text in texts], normalize_embeddings=True).tolist()
            vectors[name] += [(text, is_query, vector) for text, vector in zip(texts, found, strict=True)]
    Path(output).write_text(json.dumps(vectors))


if __name__ == "__main__":
    main(sys.argv[1])

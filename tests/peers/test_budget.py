"""No hook grows dearer unnoticed. After a change that is worth its cost, run `benches/instructions.py --record`."""

import json

import instructions
from support import PBG

# The C library picks its routines by the processor, and hash tables are seeded anew in each run.
SLACK = 1.15


def test_each_count_of_instructions_keeps_to_its_record():
    recorded, counted = json.loads(instructions.RECORD.read_text()), instructions.measure(PBG)
    assert counted.keys() == recorded.keys()
    assert {name: count for name, count in counted.items() if count > SLACK * recorded[name] + 0.1} == {}

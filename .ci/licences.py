"""Fails unless every crate in Cargo.lock may be used under licences that go with Apache-2.0."""

import json
import subprocess
import sys

from license_expression import Licensing

ALLOWED = {
    *("0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "CC0-1.0", "CDLA-Permissive-2.0"),
    *("ISC", "MIT", "Unicode-3.0", "Zlib"),
}


def is_allowed(declared: str) -> bool:
    licensing = Licensing()
    choices = licensing.dnf(licensing.parse(declared.replace("/", " OR ")))
    alternatives = choices.args if isinstance(choices, licensing.OR) else [choices]
    return any({str(name) for name in one.objects} <= ALLOWED for one in alternatives)


if __name__ == "__main__":
    metadata = subprocess.check_output(["cargo", "metadata", "--locked", "--format-version=1"])
    crates = {crate["name"]: crate["license"] or "unknown" for crate in json.loads(metadata)["packages"]}
    refused = [f"{name}: {licence}" for name, licence in crates.items() if not is_allowed(licence)]
    sys.exit("\n".join(refused) or None)

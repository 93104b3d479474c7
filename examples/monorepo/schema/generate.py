"""Writes the fields of person.json as code for the API and for the front end."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def write(path: Path, code: str) -> None:
    """A file that would stay the same is left alone, so that those who watch it do not restart."""
    if not path.exists() or path.read_text(encoding="utf-8") != code:
        path.write_text(code, encoding="utf-8")
        print(f"wrote {path.relative_to(ROOT)}")


try:
    labels = json.loads((ROOT / "schema/person.json").read_bytes())
except ValueError as error:
    sys.exit(f"schema/person.json: {error}")
write(ROOT / "api/generated/person.py", f"FIELDS = {list(labels)!r}\n")
write(ROOT / "web/generated/person.js", f"exports.labels = {json.dumps(labels)};\n")

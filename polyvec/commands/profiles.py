"""The profile file: one JSON object on each line, appended by every run of an instrumented program."""

import hashlib
import json
from pathlib import Path

from polyvec.frontend.text import SourceText
from polyvec.ir.source import InputError
from polyvec.plan.profile import Counts, Recorder

VERSION = 1


def _digest(source: SourceText) -> str:
    return hashlib.sha256(source.text.encode("latin-1")).hexdigest()[:32]


def line_openings(source: SourceText, recorder: Recorder) -> list[str]:
    """For each watched condition, its line up to the counts."""
    common = {"version": VERSION, "file": source.path.name, "source": _digest(source)}
    return [
        json.dumps({**common, "condition": key, "text": text, "lanes": lanes}).removesuffix("}")
        for key, text, lanes in recorder.slots
    ]


def read_profile(path: Path, source: SourceText) -> tuple[dict[str, Counts], list[str]]:
    """The counts for this source, summed over runs, and any warning."""
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise InputError(f"cannot read the profile {path}: {error.strerror}") from error
    record: dict[str, Counts] = {}
    files, digest = set(), _digest(source)
    for number, line in enumerate(lines, 1):
        if line.strip():
            file, recorded_for, key, counts = _entry(line, f"{path}:{number}")
            files.add(file)
            earlier = record.get(key, counts._replace(groups=0, taken=0, agreeing=0))
            if recorded_for == digest and earlier.lanes == counts.lanes:
                record[key] = Counts(counts.lanes, *(a + b for a, b in zip(earlier[1:], counts[1:], strict=True)))
    if record:
        return record, []
    cause = "is stale: it was recorded for another version of" if source.path.name in files else "has no record of"
    return {}, [f"the profile {path} {cause} {source.path}, so it is not used; record it again with --instrument"]


def _entry(line: bytes, place: str) -> tuple[str, str, str, Counts]:
    try:
        entry = json.loads(line)
        if entry["version"] != VERSION:
            raise InputError(
                f"{place}: the profile has format version {entry['version']}, and this polyvec reads {VERSION}"
            )
        counts = Counts(*(entry[name] for name in Counts._fields))
        sane = all(type(number) is int and number >= 0 for number in counts) and 0 < counts.lanes <= 64
        if not sane or counts.taken > counts.lanes * counts.groups or counts.agreeing > counts.groups:
            raise ValueError("impossible counts")
        return str(entry["file"]), str(entry["source"]), str(entry["condition"]), counts
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{place}: the profile is damaged ({error}); delete it and record it again") from error

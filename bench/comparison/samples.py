"""What the sections have measured: JSON objects, each with a `name`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .markdown import fixed

Sample = dict[str, Any]
MEBIBYTE = 2**20


class Samples:
    def __init__(self, files: Iterable[Path]) -> None:
        self.by_name: dict[str, list[Sample]] = {}
        for file in files:
            for line in file.read_text(encoding="utf-8").splitlines():
                self.add(json.loads(line))

    def add(self, sample: Sample) -> None:
        self.by_name.setdefault(sample["name"], []).append(sample)

    def all(self, name: str) -> list[Sample]:
        return self.by_name.get(name, [])

    def first(self, name: str) -> Sample:
        """Empty if there is none."""
        return next(iter(self.all(name)), {})

    def series(self, name: str, field: str) -> list[float]:
        return [sample[field] for sample in self.all(name) if sample.get(field) is not None]

    def seconds(self, name: str) -> list[float]:
        return self.series(name, "seconds")

    def mebibytes(self, name: str) -> str:
        peaks = self.series(name, "bytes")
        return fixed(max(peaks) / MEBIBYTE if peaks else None)

    def matching(self, pattern: str) -> list[str]:
        """What the pattern's group matches at the start of the names, once each."""
        found = (re.match(pattern, name) for name in self.by_name)
        return list(dict.fromkeys(each[1] for each in found if each))

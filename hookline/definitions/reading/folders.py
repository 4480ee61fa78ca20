"""An environment's files, held in memory while they are read."""

from collections.abc import Mapping
from dataclasses import replace

from hookline.core.texts import clean_text
from hookline.definitions import javascript
from hookline.definitions.reading.documents import read_text
from hookline.definitions.reading.problems import Problem, Report


class Folder:
    """An environment's files by path, and the problems found in them so far."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self._reports: dict[str, Report] = {}

    @property
    def problems(self) -> list[Problem]:
        found = {problem for report in self._reports.values() for problem in report.problems}
        return sorted(found, key=lambda problem: (problem.file, problem.position, str(problem)))

    @property
    def omissions(self) -> list[Problem]:
        """Those of the files from which a value had to be left out."""
        return [p for each in self._reports.values() if each.has_omissions for p in each.problems]

    def copy(self) -> "Folder":
        """One to which further problems can be added."""
        other = Folder(self.files)
        other._reports = {p: replace(r, problems=[*r.problems]) for p, r in self._reports.items()}
        return other

    def report(self, path: str) -> Report:
        return self._reports.setdefault(path, Report(path))

    def subfolders(self, parent: str) -> list[str]:
        parts = (path.split("/") for path in self.files)
        return sorted({part[1] for part in parts if part[0] == parent and len(part) > 2})

    def find_yaml(self, stem: str) -> str | None:
        found = [path for path in (f"{stem}.yaml", f"{stem}.yml") if path in self.files]
        if len(found) > 1:
            self.report(found[1]).error((), f"{found[0]} exists too. Keep one.")
        return found[0] if found else None

    def text(self, path: str) -> str | None:
        if path not in self.files:
            return None
        return clean_text(read_text(self.files[path], self.report(path)) or "")

    def script(self, path: str) -> str:
        source = javascript.runnable(self.text(path) or "")
        if len(source) > javascript.MAX_SCRIPT_BYTES:
            self.report(path).error((), "the script is larger than 1 MB")
        elif fault := javascript.find_fault(source):
            self.report(path).add((), "error", fault.message, fault.position)
        return source

"""Files that belong together and are named by their common start, as PLINK's are."""

from dataclasses import dataclass
from pathlib import Path

from bmix_core.io.sources import Source


@dataclass(frozen=True)
class FileSet:
    """Stands wherever a prefix does, for files that may be uploads and so have no path."""

    prefix: str
    files: tuple[Source, ...]

    def __str__(self) -> str:
        return self.prefix

    def part(self, suffix: str) -> Source | None:
        return next((file for file in self.files if file.name.lower().endswith(suffix)), None)


type Prefix = Path | str | FileSet

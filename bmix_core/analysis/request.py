"""What the user asked for: the options, and the files that they apply to."""

import glob
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from bmix_core.errors import InputError, Remedy
from bmix_core.flags import flag_words
from bmix_core.io.file_set import FileSet, Prefix
from bmix_core.io.sources import Source
from bmix_core.model.options import AnalysisKind, Need, Options, option

_PLINK_SUFFIXES = (".bed", ".bim", ".fam", ".pgen", ".pvar", ".psam", ".zst")


@dataclass(frozen=True, kw_only=True)
class Request(Options):
    """One analysis. Each field is the option of `bmix fit` with the same name.

    A file is a `Source` or a path.
    """

    inputs: tuple[Source, ...] = option((), "INPUT", "", Need.TABLES, repeats=True)
    columns: Mapping[str, str] = option(
        (), "ROLE=COLUMN,...", "such as beta=B,se=S or test=ADD", Need.TABLES, repeats=True
    )
    traits: tuple[str, ...] = option((), "A,B,...", "use only these traits")
    background: tuple[Source, ...] = option(
        (), "INPUT", "unselected variants, for top hits", Need.TABLES, Need.LEARNING, repeats=True
    )
    model: Any = option(None, "FILE.json", "", Need.TABLES)
    """A `Model`, or the file of one, to apply as `bmix score` does."""
    given: str | None = option(None, "arrays|tables|genotypes", "")
    """The kind of data, if `fit` was handed the data themselves and not their files."""

    bfile: Prefix | None = option(
        None, "PREFIX", "PLINK .bed or .pgen genotypes, instead of INPUT", Need.GENOTYPES
    )
    pheno: Source | None = option(
        None, "FILE", "a row per individual; default: those of the .fam", Need.GENOTYPES
    )
    covar: Source | None = option(None, "FILE", "covariates, a row per individual", Need.GENOTYPES)
    region: str | None = option(
        None, "REGION", "only these variants, as CHROM or CHROM:START-END", Need.GENOTYPES
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", dict(self.columns))
        super().__post_init__()
        for name, spec in self.specs().items():
            if spec.form == "INPUT":
                object.__setattr__(self, name, tuple(map(trait_source, getattr(self, name))))
            elif file := file_named(self, name):
                object.__setattr__(self, name, file)
        if self.bfile is None and not (self.inputs or self.given):
            genotypes = Remedy("genotypes with their phenotypes", "bfile")
            raise InputError("No input.", Remedy("give association files"), genotypes)
        if self.bfile is not None and self.inputs:
            raise InputError("cannot go with association files. Give one kind.", option="bfile")
        _ = self.kind  # It refuses the options that do not suit it.

    @property
    def kind(self) -> AnalysisKind:
        return self.setting(
            genotypes=self.bfile is not None or self.given == "genotypes",
            saved_model=self.model is not None,
            sites=self.given != "arrays",
        )

    def name_of(self, option: str) -> str:
        """The name of the file that an option holds."""
        value = getattr(self, option)
        return "an object in Python" if is_object(value) else Path(str(value)).name

    @property
    def has_command(self) -> bool:
        """Whether all of it can be written for the shell."""
        changed = self.changed()
        lists = (name for name, spec in self.specs().items() if "FILE" not in spec.form)
        return not self.given and not any(is_object(changed[n]) for n in changed.keys() - lists)

    @property
    def paths(self) -> list[Path]:
        """Every file on disk that the analysis reads."""
        found: list[Path] = []
        for name, value in self.changed().items():
            if self.specs()[name].form == "PREFIX":
                found += files_of(value)
            files = value if isinstance(value, tuple) else (value,)
            found += [Path(f.path) for f in files if isinstance(f, Source) and f.data is None]
        return found

    def command(self, out: str = "results") -> str:
        """The shell command that runs this analysis."""
        words = ["bmix", "fit"] if self.model is None else ["bmix", "score", _word(self.model)]
        words += map(_word, self.inputs)
        for name, value in self.changed().items():
            spec = self.specs()[name]
            if isinstance(value, Mapping):
                value = [f"{key}={item}" for key, item in value.items()]
            for item in (value if spec.repeats else [value]) if spec.help else []:
                words += flag_words(name, _word(item) if isinstance(item, Source) else item)
        return shlex.join([*words, "--out", out])


def as_source(file: Source | PathLike[str] | str) -> Source:
    return file if isinstance(file, Source) else Source(Path(file))


def trait_source(file: Source | PathLike[str] | str) -> Source:
    """From `FILE` or `NAME=FILE`. An existing path wins, even with `=` in it."""
    if not isinstance(file, str) or "=" not in file or Path(file).exists():
        return as_source(file)
    trait, _, path = file.partition("=")
    if not (trait.strip() and path):
        raise InputError(f"{file!r} lacks a name or a file. Write NAME=FILE or FILE.")
    return Source(Path(path).expanduser(), trait.strip())


def with_files_read(options: Request, traits: Sequence[str] = ()) -> Request:
    """The options with what their files hold. A correlation's has to wait for the `traits`."""
    from bmix_core.io.model_file import load_model, load_prior

    read: dict[str, Any] = {}
    if file := file_named(options, "model"):
        read["model"] = load_model(file)
    if file := file_named(options, "prior"):
        read["prior"] = load_prior(file)
    if file := file_named(options, "patterns"):
        read["patterns"] = load_prior(file).patterns
    if traits and (file := file_named(options, "null_correlation")):
        from bmix_core.io.correlation import read_correlation

        read["null_correlation"] = read_correlation(file, traits)
    return replace(options, **read) if read else options


def file_named(options: Options, name: str) -> Source | None:
    """The file that an option holds, if it takes one and holds no word or object instead."""
    value, forms = getattr(options, name), options.specs()[name].form.split("|")
    is_file = isinstance(value, Source | PathLike) or (
        isinstance(value, str) and value not in forms
    )
    if not (is_file and forms[-1].startswith("FILE")):
        return None
    words = [form for form in forms if form.islower()]
    if words and isinstance(value, str) and not Path(value).exists():
        raise InputError(
            f"{value}: there is no such file. Give {', '.join(words)} or the path of a file.",
            option=name,
        )
    return as_source(value)


def files_of(prefix: Any) -> list[Path]:
    """The files that a prefix, or the path of one of them, may stand for."""
    start = Path(str(prefix))
    stem = start.stem if start.is_file() else start.name
    parts = start.parent.glob(f"{glob.escape(stem)}.*".replace("@", "*"))
    return [path for path in parts if path.suffix in _PLINK_SUFFIXES]


def is_object(value: Any) -> bool:
    return not isinstance(value, str | float | int | PathLike | Source | FileSet)


def _word(source: Source) -> str:
    if source.trait:
        # The leading space, which the reader drops, keeps a name from passing for an option.
        return f"{' ' * source.trait.startswith('-')}{source.trait}={source}"
    return f"./{source}" if str(source).startswith("-") else str(source)

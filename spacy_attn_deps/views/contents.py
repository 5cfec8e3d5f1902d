"""Which tables and figures a study has, for the page and for export alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..stats.study import Study
from . import report_tables as tables
from .chart import Chart
from .ensembles import members_table, size_chart
from .report_figures import difference_chart, study_charts
from .table import Table

EXPORT_FOLDERS = ("tables", "figures")


@dataclass(frozen=True)
class Section:
    """details: long tables, which the page folds away."""

    title: str
    items: list[Table | Chart]
    details: list[Table]


@dataclass(frozen=True)
class Contents:
    studies: Sequence[Study]
    summary: Table
    sections: list[Section]

    @classmethod
    def of(cls, studies: Sequence[Study]) -> "Contents":
        if len(studies) == 1:
            return cls(studies, tables.summary_table(studies[0]), list(_sections(studies[0])))
        sections = [_brief_section(study, f"{n}-") for n, study in enumerate(studies, 1)]
        return cls(studies, tables.treebank_table(studies), sections)

    def files(self) -> dict[str, bytes]:
        parts = [item for section in self.sections for item in [*section.items, *section.details]]
        return exported([self.summary, *parts])


def exported(items: Sequence[Table | Chart]) -> dict[str, bytes]:
    """The files of EXPORT_FOLDERS: tables as CSV and LaTeX, and figures as SVG and PDF."""
    files = {}
    for item in items:
        if isinstance(item, Table):
            files[f"tables/{item.name}.csv"] = item.to_csv().encode()
            files[f"tables/{item.name}.tex"] = item.to_latex().encode()
        else:
            files[f"figures/{item.name}.svg"] = item.svg.encode()
            files[f"figures/{item.name}.pdf"] = item.to_bytes("pdf")
    return files


def _sections(study: Study) -> Iterator[Section]:
    *by_relation, by_layer = study_charts(study)
    main, every = study.main_relations, list(study.first.gold.by_relation)
    if members := _members(study):
        yield Section("Heads together", [size_chart(study, "ensemble-by-size"), *members], [])
    names = [protocol.name for protocol in study.protocols]
    yield Section(
        "Relations",
        [tables.relation_table(study, names[0], main, "table-1-max-by-relation"), *by_relation],
        [tables.relation_table(study, p, every, f"all-relations-{p}") for p in reversed(names)],
    )
    yield Section("Layers and arc lengths", [by_layer, tables.length_table(study)], [])
    for number, comparison in enumerate(study.comparisons, 1):
        name = f"comparison-{number}"
        items: list[Table | Chart] = [tables.comparison_table(comparison, f"{name}-main", main)]
        if comparison.results["difference_map"]:
            items.append(
                difference_chart(comparison, f"{name}-heads", study.runs[comparison.first].grid)
            )
        items.append(tables.length_comparison_table(comparison, f"{name}-by-length"))
        title = f"From {comparison.first} to {comparison.second}"
        yield Section(title, items, [tables.comparison_table(comparison, name)])


def _members(study: Study, prefix: str = "") -> list[Table]:
    return [
        members_table(label, run.heldout.ensemble, f"{prefix}ensemble-{number}")
        for number, (label, run) in enumerate(study.runs.items(), 1)
        if run.heldout.ensemble
    ]


def _brief_section(study: Study, prefix: str) -> Section:
    summary = replace(tables.summary_table(study), name=f"{prefix}summary")
    every = list(study.first.gold.by_relation)
    relations = tables.relation_table(study, "heldout", every, f"{prefix}all-relations-heldout")
    return Section(
        study.treebank,
        [summary, study_charts(study, prefix)[-1], *_members(study, prefix)],
        [relations],
    )

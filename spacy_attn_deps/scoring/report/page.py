"""A report: which tables and figures it has, as one page that needs no network and as files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from urllib.parse import quote

from ...core.heads import Head
from ...core.trees import UNANNOTATED
from ...corpus.languages import language_of_file
from ...output.ledger import REPORT, cell_folder
from ...views.arcs import NO_ARROWS, arcs_of, gold_arcs, legend_of
from ...views.chart import Chart
from ...views.drawings import Drawing, Drawings
from ...views.export import exported
from ...views.table import Table
from ...views.templating import render_template
from ...wording import counted
from ..protocols import HELDOUT, PAPER
from ..record import Record
from ..significance.study import Study, data_names, group_runs, numbered, run_notes
from ..significance.transfer import Transfer, transfers, with_shared_tests
from . import tables
from .comparison_tables import comparison_details, comparison_items
from .figures import layer_chart, relation_charts, size_chart
from .findings import across_treebanks, answers, findings
from .heatmap import heatmap_data
from .transfer import transfer_chart, transfer_finding, transfer_table

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Section:
    """A heading of the report, with its tables and figures.

    details: long tables, which the page folds away.
    """

    title: str
    items: list[Table | Chart]
    details: Sequence[Table] = ()


@dataclass(frozen=True)
class Contents:
    """The tables, figures and findings that a report has for some studies.

    leading, sections: those that come before the heat map, since they hold the answer, and after.
    """

    studies: Sequence[Study]
    transfers: list[Transfer]
    summary: Table
    leading: list[Section]
    sections: list[Section]

    @classmethod
    def of(cls, studies: Sequence[Study]) -> "Contents":
        by_model = transfers(studies)
        studies = with_shared_tests(studies, by_model)
        names = _file_names([transfer.model for transfer in by_model])
        across = list(map(_transfer_section, by_model, names))
        if len(studies) == 1:
            (study,) = studies
            leading = [*_comparisons(study), *across]
            layers = [_layer_section(study)]
            if any(run.heldout.probe for run in study.runs.values()):
                leading, layers = [*leading, *layers], []
            sections = [*layers, *_sections(study)]
            return cls(studies, by_model, tables.summary_table(study), leading, sections)
        treebanks = [study.treebank for study in studies]
        sections = list(map(_brief_section, studies, _file_names(treebanks)))
        summary = tables.treebank_table(studies, data_names(treebanks))
        return cls(studies, by_model, summary, across, sections)

    @property
    def findings(self) -> list[str]:
        if len(self.studies) == 1:
            return [*findings(self.studies[0]), *map(transfer_finding, self.transfers)]
        return [*self.findings_across, *(answers(study)[0] for study in self.studies)]

    @property
    def findings_across(self) -> list[str]:
        """How each model does on all the treebanks, and whether one head serves them all."""
        return [*across_treebanks(self.studies), *map(transfer_finding, self.transfers)]

    def files(self) -> dict[str, bytes]:
        sections = [*self.leading, *self.sections]
        parts = [item for section in sections for item in [*section.items, *section.details]]
        return exported([self.summary, *parts])


def render_page(
    contents: Contents, notes: Sequence[str] = (), links: Mapping[Record, str] | None = None
) -> str:
    """Write a report as one HTML page.

    links: the address of each run's own report, as `link_to` gives it.
    """
    studies = contents.studies
    notes = [*notes, *(note for study in studies for note in study.notes)]
    single = len(studies) == 1
    listed = [(label, run) for study in studies for label, run in study.runs.items()]
    runs = studies[0].runs if single else _by_treebank(studies)
    subject = listed[0][0] if len(dict(listed)) == 1 else counted(len(dict(listed)), "model")
    data = studies[0].data_name if single else f"{len(studies)} treebanks"
    return render_template(
        "report.html",
        _TEMPLATES,
        title=f"Syntax in the attention of {subject}, on {data}",
        notes=list(dict.fromkeys([*notes, *run_notes(studies)])),
        findings=contents.findings,
        verdicts=[verdict for study in studies for verdict in study.verdicts],
        contents=contents,
        runs=runs,
        counted=counted,
        listed=[(study.data_name, *item) for study in studies for item in study.runs.items()],
        links=links or {},
        examples=[_fixed_trees(*study.best, 3 if single else 1) for study in studies],
        data=heatmap_data(runs, [label for label, _ in listed]),
    )


def _by_treebank(studies: Sequence[Study]) -> dict[str, Record]:
    """Name each run for the page's menu.

    The treebank comes first, since a menu cuts off the end of a long name.
    """
    names = data_names([study.treebank for study in studies])
    return {
        f"{name}: {label}": run
        for name, study in zip(names, studies, strict=True)
        for label, run in study.runs.items()
    }


def _file_names(names: Sequence[str]) -> list[str]:
    """Turn names into prefixes for files and anchors, which stay the same as a sweep grows."""
    return numbered([cell_folder("", name).name for name in names], "{}-{}")


def link_to(run_folder: Path, page_folder: Path) -> str:
    """The address of a run's report, as seen from a page in another folder.

    Relative where it can be, so that the folders can move together.
    """
    report = run_folder.resolve() / REPORT
    try:
        return quote(
            os.fsencode(PurePath(os.path.relpath(report, page_folder.resolve())).as_posix())
        )
    except ValueError:  # on another of Windows's drives
        return report.as_uri()


def summary_html(run: Record) -> str:
    """What a notebook shows of a run."""
    (study,) = group_runs([run])
    return render_template(
        "summary.html",
        _TEMPLATES,
        answer=answers(study)[0],
        table=tables.summary_table(study),
        notes=run.notes,
    )


def _comparisons(study: Study) -> Iterator[Section]:
    for number, comparison in enumerate(study.comparisons, 1):
        yield Section(
            f"From {comparison.first} to {comparison.second}",
            comparison_items(comparison, study, f"comparison-{number}"),
            comparison_details(comparison, study, f"comparison-{number}"),
        )


def _layer_section(study: Study) -> Section:
    return Section("Layer by layer", [layer_chart(study)], _probes(study))


def _sections(study: Study) -> Iterator[Section]:
    yield Section(
        "Relations and arc lengths", [tables.relation_table(study), tables.length_table(study)]
    )
    if members := _members(study):
        yield Section("Heads together", [size_chart(study, "ensemble-by-size"), *members])
    others = [protocol for protocol in study.protocols if protocol != HELDOUT]
    if not others:
        yield Section("Relations as figures", [*relation_charts(study, HELDOUT)])
    for protocol in others:
        title = "The paper's protocol" if protocol == PAPER else f"The protocol {protocol.name}"
        charts = relation_charts(study, protocol) if protocol == others[0] else []
        yield Section(title, [tables.protocol_table(study, protocol), *charts])


def _transfer_section(transfer: Transfer, model: str) -> Section:
    name = f"transfer-{model}"
    return Section(
        f"The heads of {transfer.label} across treebanks",
        [transfer_chart(transfer, f"{name}-map")],
        [transfer_table(transfer, name)],
    )


def _probes(study: Study, prefix: str = "") -> list[Table]:
    has_probe = any(run.heldout.probe for run in study.runs.values())
    return [tables.probe_table(study, f"{prefix}probe-by-layer")] if has_probe else []


def _members(study: Study, prefix: str = "") -> list[Table]:
    return [
        tables.members_table(label, run.heldout.ensemble, f"{prefix}ensemble-{number}")
        for number, (label, run) in enumerate(study.runs.items(), 1)
        if run.heldout.ensemble
    ]


def _brief_section(study: Study, treebank: str) -> Section:
    prefix = f"{treebank}-"
    summary = replace(tables.summary_table(study), name=f"{prefix}summary")
    relations = replace(tables.relation_table(study), name=f"{prefix}relations")
    details = [relations, *_probes(study, prefix), *_members(study, prefix)]
    return Section(study.data_name, [summary, layer_chart(study, prefix)], details)


def _fixed_trees(label: str, run: Record, most: int) -> Drawings:
    """Trees that need no script, from the head that was chosen most often."""
    held, gold, trees = run.heldout.mst, run.gold, {}
    decoding = run.decodings.index((HELDOUT.name, held.attender))
    directed = not run.is_causal
    for shown in run.shown[:most]:
        words = gold.words_of(shown.index)
        governors = gold.governors[words].tolist()
        links = shown.links[decoding, run.grid.position(Head(held.layer, held.head))].tolist()
        trees[shown.index + 1] = Drawing.of(
            shown.words,
            arcs_of(links, None, governors, root=True, directed=directed),
            gold_arcs(governors, gold.relations[words].tolist()),
            lang=language_of_file(run.manifest["treebank"]),
        )
    caption = f"MST trees of head {held.name} of {label} on {run.manifest['treebank']}"
    caption += f", with the {held.attender} attending." if directed else f". {NO_ARROWS}"
    legend = legend_of(gaps=UNANNOTATED in gold.governors, directed=directed)
    return Drawings(trees, caption, legend, f"{label} {run.manifest['treebank']}")

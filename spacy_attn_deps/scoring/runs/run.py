"""A run as users hold it: with its tables, its pipeline settings and its directory."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...about import PRECISIONS
from ...errors import AttnDepsError, check_choice
from ...output.folders import check_folder, put_files, staged_folder
from ...output.ledger import REPORT, RUN
from ..protocols import HELDOUT
from ..record import Record
from ..significance.study import group_runs
from .storage import read_record, write_record

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, repr=False, eq=False)
class Run(Record):
    """What `evaluate` and `score_matrices` return, and `read_run` opens."""

    def table(
        self,
        name: str = "relations",
        *,
        head: str | None = None,
        method: str = "mst",
        attender: str | None = None,
        protocol: str = HELDOUT.name,
    ) -> "pandas.DataFrame":
        """Give the scores as a pandas table, without running the model.

        Args:
            name: `"heads"` has every head's profile, and its accuracy on each relation and on
                `"all"` arcs. `"relations"` has each protocol's result beside the baselines.
                `"words"` has a row for each word, with its gold and its predicted governor.
            head: For `"words"`, a head such as `"7-10"`, or `"ensemble"` or `"probe"`. By default
                it is the head that each sentence was scored with.
            method: For `"words"`, `"mst"` or `"max"`.
            attender: For `"words"`, `"dependent"` or `"governor"`. By default, the one with
                which this head's trees find more arcs.
            protocol: For `"words"`, the protocol whose pooling and root are used.
        """
        from . import frames  # pandas is slow to import

        check_choice("table", name, ("heads", "relations", "words"))
        if name == "words":
            return frames.words_table(self, head, method, attender, protocol)
        if head is not None:
            raise AttnDepsError('head is for the "words" table. Filter this one with pandas.')
        return frames.heads_table(self) if name == "heads" else frames.relations_table(self)

    def config(
        self, *, relation: str | None = None, model: str | Path | None = None, ensemble: bool = True
    ) -> dict[str, Any]:
        """The settings for `nlp.add_pipe("attn_deps", config=...)`: this model and its heads.

        A reduced precision is passed on too. The component checks that the weights are still those
        that were scored.

        Args:
            relation: Take this relation's MAX head, instead of the head with the best trees.
            ensemble: Take the run's ensemble, if it has one and no relation is named.
            model: Where the model is now, such as the folder that a live model was saved to.
        """
        manifest = self.manifest
        if manifest["model_hash"] is None:
            raise AttnDepsError("This run scored matrices, so it has no model for a pipeline.")
        if manifest["settings"].get("leftward"):
            raise AttnDepsError("A leftward run is a control, which no pipeline repeats.")
        if "usual_start_token" in manifest:
            raise AttnDepsError(
                "This run was made with --start-token, and a pipeline always reads the model's "
                "usual start token. Evaluate again without it."
            )
        if relation is not None:
            check_choice("relation", relation, self.heldout.max)
        chosen = self.heldout.mst if relation is None else self.heldout.max[relation]
        config: dict[str, object] = {"heads": [chosen.name], "attender": chosen.attender}
        if ensemble and relation is None and self.heldout.ensemble:
            members = self.heldout.ensemble.heads
            config = {
                "ensemble": [
                    {"head": m.name, "attender": m.attender, "weight": m.weight} for m in members
                ]
            }
        keys = ["trust_remote_code", "tokenizer", "revision", "weights_hash"]
        if model is not None:
            keys = ["trust_remote_code"]
        elif manifest.get("live"):
            keys.remove("tokenizer")
        if not self.is_own:
            keys.remove("trust_remote_code")
        named = {key: value for key in keys if (value := manifest.get(key))}
        if self.precision != "float32" and self.precision in PRECISIONS:  # not a quantised model's
            config["precision"] = self.precision
        return {
            "model": {"name": str(model or manifest.get("source", manifest["model"]))},
            "source": "own",
            **config,
            **named,
        }

    def save(self, folder: str | Path) -> None:
        """Write the run directory, with its report and its predictions."""
        from ..report.page import Contents, render_page  # matplotlib is slow to import

        output = Path(folder)
        check_folder(output, RUN, self.require_treebank().files)
        with staged_folder(output, RUN) as staging:
            write_record(self, staging, output)
            page = render_page(Contents.of(group_runs([self.shared_in(output)])))
            put_files(staging, {REPORT: page})

    def _repr_html_(self) -> str:
        from ..report.page import summary_html

        return summary_html(self)


def read_run(folder: str | os.PathLike[str]) -> Run:
    """Open a run directory of any version."""
    return read_record(Path(folder), Run)


def as_run(given: Run | str | os.PathLike[str]) -> Run:
    """Open a run directory, or take a run as it is."""
    return given if isinstance(given, Run) else read_run(given)

"""What `visualize` draws: one tree for each sentence, against any gold."""

from ..corpus.docs import doc_from_sentence
from ..corpus.reader import Input
from ..errors import AttnDepsError
from ..output.files import OutputFile
from ..parser.component.attn_parser import AttnParser
from ..parser.pipelines.building import last_component
from ..parser.pipelines.by_language import Pipelines
from ..parser.pipelines.choice import PipelineChoice
from ..parser.pipelines.prediction import parsed_docs
from ..pipeline.attn_deps import AttnDeps
from ..pipeline.display import render


def draw_trees(
    found: Input,
    choice: PipelineChoice,
    method: str | None,
    limit: int | None,
    target: OutputFile | None,
) -> str:
    """The trees as a page, or as an SVG if the target is one."""
    pipelines = Pipelines(choice)
    lang, treebank = pipelines.prepare(found, limit)
    nlp = pipelines.for_language(lang)
    method = method or ("parse" if isinstance(last_component(nlp), AttnParser) else "mst")
    needed = AttnParser if method == "parse" else AttnDeps
    if not any(isinstance(pipe, needed) for _, pipe in nlp.pipeline):
        raise AttnDepsError(
            f"The pipeline has no component for --method {method}. Leave out --method."
        )
    sentences, gold = treebank.sentences, None
    if not found.is_text:
        gold = [doc_from_sentence(nlp.vocab, sentence, gold=True) for sentence in sentences]
    is_svg = target is not None and target.path.suffix.lower() == ".svg"
    docs = list(parsed_docs(nlp, sentences))
    drawn = str(render(docs, method, gold=gold, page=not is_svg, jupyter=False, nlp=nlp, lang=lang))
    return target.write_page(drawn) if target else drawn

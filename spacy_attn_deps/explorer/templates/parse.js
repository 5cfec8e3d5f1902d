// The parser's labelled tree, judged against gold where the sentence has that.
function showParse(sentence) {
  const { parse, references: { gold } } = sentence, confidence = byId("confidence");
  byId("parser").hidden = !parse;
  if (!parse) return;
  // The numbers double a tree's width, which a long one cannot spare.
  if (byId("parse").sentence !== sentence) confidence.checked = !isLong(sentence);
  const arcs = judged(arcsOf(parse.governors).map((arc) => {
    const relation = parse.relations[arc.dependent];
    const numbers = [parse.confidence[arc.dependent], ...arc.governor === ROOT ? [] : [parse.labelConfidence[arc.dependent]]];
    const label = confidence.checked ? `${relation} ${numbers.map((number) => fixed(number, 2)).join("/")}` : relation;
    return { ...arc, relation, label };
  }), gold);
  showZoomableTree("parse", sentence, arcs, goldArcs(gold), parse.tags);
  showLegend("parse-figure", gold, { labels: true });
  showMistakes("parse", sentence, arcs, gold);
  byId("parse-caption").textContent = `This is ${parse.name}${gold ? `, against ${gold.name}` : ""}.`
    + (confidence.checked ? " After each label come the parser's confidence in that governor, and its confidence in that label." : "")
    + (parse.tags.some(Boolean) ? " Each word has its part of speech below it." : "");
  byId("save-parse").onclick = () => saveFile("parse.conllu", "text/plain", parse.conllu);
  confidence.onchange = () => showParse(sentence);
}

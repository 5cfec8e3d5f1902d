// The parser's labelled tree, judged against gold where the sentence has that.
function showParse(sentence) {
  const { parse, references: { gold } } = sentence, box = byId("parse"), confidence = byId("confidence");
  byId("parser").hidden = !parse;
  if (!parse) return;
  const labelled = (hasNumbers) => judged(arcsOf(parse.governors).map((arc) => {
    const relation = parse.relations[arc.dependent];
    const numbers = [parse.confidence[arc.dependent], ...arc.governor === ROOT ? [] : [parse.labelConfidence[arc.dependent]]];
    const label = hasNumbers ? `${relation} ${numbers.map((number) => fixed(number, 2)).join("/")}` : relation;
    return { ...arc, relation, label };
  }), gold);
  // The numbers double a tree's width, so they start out shown only where that still fits.
  if (box.sentence !== sentence) {
    confidence.checked = drawTree(sentence, labelled(true), goldArcs(gold), parse.tags).getAttribute("width") <= box.clientWidth;
  }
  showZoomableTree("parse", sentence, labelled(confidence.checked), goldArcs(gold), { tags: parse.tags });
  showLegend("parse-figure", gold, { labels: true });
  showMistakes("parse", gold);
  showMessage("unlearned", parse.warning);
  byId("parse-figure").dataset.subject = data.content.lang;
  byId("parse-caption").textContent = `This is ${parse.name}${gold ? `, against ${gold.name}` : ""}.`
    + (confidence.checked ? " The two numbers after a label are the parser's confidence in the governor and in the label, from 0 to 1." : "")
    + (parse.tags.some(Boolean) ? " Each word has its part of speech below it." : "");
  byId("save-parse").onclick = (event) => saveFile(fileName(event.target, "parse", "conllu"), "text/plain", parse.conllu);
  confidence.onchange = () => showParse(sentence);
}

// The parser's labelled tree, judged against gold where the sentence has that.
function showParse(sentence) {
  const { parse, references: { gold } } = sentence;
  byId("parse-figure").hidden = !parse;
  if (!parse) return;
  const arcs = arcsOf(parse.governors).map((arc) => {
    const relation = parse.relations[arc.dependent];
    const numbers = [parse.confidence[arc.dependent], ...arc.governor === ROOT ? [] : [parse.labelConfidence[arc.dependent]]];
    return { ...arc, relation, label: `${relation} ${numbers.map((number) => fixed(number, 2)).join("/")}` };
  });
  showTree("parse", sentence, judged(arcs, gold), goldArcs(gold), parse.tags);
  byId("parse-legend").hidden = !gold;
  byId("parse-caption").textContent = `This is ${parse.name}${gold ? `, against ${gold.name}` : ""}. `
    + "After each label come the parser's confidence in that governor, and its confidence in that label."
    + (parse.tags.some(Boolean) ? " Each word has its part of speech below it." : "");
  byId("save-parse").onclick = () => saveFile("parse.conllu", "text/plain", parse.conllu);
}

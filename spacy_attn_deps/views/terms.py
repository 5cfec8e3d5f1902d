"""The terms that reports use, each with the sentence that defines it where it first occurs."""

import re
from dataclasses import dataclass, field

# Each term, by the pattern that finds it.
DEFINITIONS = {
    r"\b[Hh]eads?\b": "Head 7-10 is attention head 10 of layer 7. Both count from zero.",
    r"\b([Aa]rcs?|governor)\b": "An arc joins a word, the dependent, to its governor. The gold "
    "arcs are the treebank's.",
    r"\bUUAS\b": "UUAS is the percentage of gold arcs that are found, in either direction.",
    r"\bUAS\b": "UAS is the percentage of words that get the right governor.",
    r"\b[Cc]hain\b": "The chain is a baseline that joins each word to its neighbour.",
    r"\b[Hh]eld[- ]out\b": "A score is held out if the head was chosen on other sentences than "
    "the scored ones.",
    r"\bfolds?\b": "A fold is a fifth of the sentences. It is scored with the head that the other "
    "four fifths choose.",
    r"\bMAX\b": "MAX links each word to the word that it attends to most.",
    r"\bMST\b": "MST, the maximum spanning tree, is the tree whose arcs have the most attention.",
    r"\b[Aa]ttending\b": "The attending word is the one that pays the attention. It can be read as "
    "the dependent or as the governor.",
    r"\b[Ee]nsembles?\b": "An ensemble is a weighted sum of several heads, which gives one tree.",
    r"\b[Pp]robes?\b": "A probe is a linear map that learns to read trees from one layer's hidden "
    "states. Its layer 0 is the embeddings.",
    r"\b[Dd]istance baseline": "The distance baseline always guesses a relation's commonest "
    "distance between the two words, on either side.",
    r"\b[Oo]ffset baseline": "The offset baseline always guesses a relation's commonest distance "
    "and side.",
    r"\b[Pp]ooling\b": "Pooling turns the attention between word pieces into attention between "
    "words.",
    r"\b(free|gold) root\b": "With a free root, any word may be the root of the tree. With the "
    "gold root, the treebank's root is given.",
    r"\b[Tt]he paper\b": "The paper is Htut et al. (2019), whose method this follows.",
    r"\b[Mm]inimal pairs?\b": "A minimal pair is a good sentence and a bad one that differs "
    "little. A model gets it right if it finds the good one more likely.",
    r"\b[Mm]argin\b": "The margin is the good sentence's log-probability minus the bad one's.",
    r"\bnats\b": "Nats are the unit of a natural logarithm: a loss of 0.69 halves a probability.",
    r"\b[Pp]atch(ed|ing)\b": "Patching gives a head, in the good sentence, the output that it has "
    "in the bad one.",
    r"\b[Ss]ignificant(ly)?\b": "Significant means that p is 0.05 or less, after a correction for "
    "the number of tests. Intervals have no such correction. A result that is not significant may "
    "still be real.",
}


@dataclass
class Terms:
    """Remembers which terms a page or a terminal has defined so far."""

    defined: set[str] = field(default_factory=set)

    def new_in(self, *texts: object) -> list[str]:
        """Define the terms that first occur in these texts, and those that the definitions use."""
        text, found = " ".join(map(str, texts)), []
        while new := [p for p in DEFINITIONS if p not in self.defined and re.search(p, text)]:
            self.defined.update(new)
            found += [DEFINITIONS[pattern] for pattern in new]
            text = " ".join(found)
        return found

    def aside(self) -> "Terms":
        """A copy for a part that is folded away, whose definitions a reader may never see."""
        return Terms(set(self.defined))

import re
import threading

from spacy_attn_deps import progress
from spacy_attn_deps.progress import Progress


def test_long_work_writes_lines_to_a_log_as_it_goes(monkeypatch, capsys):
    told, real = threading.Event(), progress._Tally.line

    def line(tally):
        text = real(tally)
        if text.startswith("Parsing: 1,000"):
            told.set()
        return text

    monkeypatch.setattr(progress, "_FIRST_SECONDS", 0.01)
    monkeypatch.setattr(progress._Tally, "line", line)
    with Progress(bars=True).bar("Parsing", 4000, "bytes") as advance:
        advance(1000)
        assert told.wait(60)
        advance(3000)
    out, err = capsys.readouterr()
    assert re.search(r"^Parsing: 1,000 of 4,000 bytes \(25%\) in \S+, about \S+ left$", err, re.M)
    assert re.search(r"4,000 of 4,000 bytes \(100%\) in \S+\n$", err) and not out


def test_short_work_writes_none(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_FIRST_SECONDS", 600)
    with Progress(bars=True).bar("Parsing", 4) as advance:
        advance(4)
    assert capsys.readouterr() == ("", "")

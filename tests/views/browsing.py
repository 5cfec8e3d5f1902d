"""What a page shows, read back from the browser."""

import io
import json
import re
import socket
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from spacy_attn_deps.explorer.server import build_app, running
from spacy_attn_deps.explorer.setup import Setup
from spacy_attn_deps.models.reference import ModelRef

NARROW, WIDE = 390, 1280
WORD = "</script><img/src=x/onerror=alert(1)>"
ARABIC = "ذهب الولد إلى المدرسة في الصباح الباكر مع أخته الصغيرة ثم عاد إلى البيت"
CHINESE = "我今天在学校看书"
MEMBERS = [
    {"head": "2-1", "attender": "dependent", "weight": 3.0},
    {"head": "0-0", "attender": "governor", "weight": 2.0},
]

# Each arc's ends are found from where its line starts and ends, as a reader finds them.
_ARCS = """(svg) => {
  const x = [...svg.querySelectorAll(".displacy-token")].map((word) => +word.getAttribute("x"));
  const wordAt = (path, share = 0) => {
    const point = path.getPointAtLength(share * path.getTotalLength());
    const distances = x.map((middle) => Math.abs(middle - point.x));
    return distances.indexOf(Math.min(...distances));
  };
  return [...svg.querySelectorAll(".displacy-arrow, .displacy-root")].map((arc) => ({
    governor: arc.matches(".displacy-root") ? -1 : wordAt(arc.querySelector(".displacy-arc")),
    dependent: wordAt(arc.querySelector(".displacy-arc"), 1),
    arrow: !!arc.querySelector(".displacy-arrowhead"),
    style: arc.classList[1].split("-")[1], label: arc.textContent,
    marked: !!arc.querySelector(".mark"), pointed: arc.matches(".pointed"),
  }));
}"""

_CROSSED = """(svg) => {
  const labels = [...svg.querySelectorAll(".displacy-label")].filter((label) => label.textContent);
  const boxes = labels.map((label) => label.getBBox()), points = [];
  for (const path of svg.querySelectorAll(".displacy-arc")) {
    for (let at = path.getTotalLength(); at > 0; at -= 6) points.push(path.getPointAtLength(at));
  }
  const holds = (box, { x, y }) =>
    x > box.x && x < box.x + box.width && y > box.y && y < box.y + box.height;
  const { width, height } = svg.viewBox.baseVal;
  const isCut = (box) =>
    box.x < 0 || box.y < 0 || box.x + box.width > width || box.y + box.height > height;
  return labels.filter((_, i) => isCut(boxes[i]) || points.some((point) => holds(boxes[i], point)))
    .map((label) => label.textContent);
}"""


@contextmanager
def served(pipeline=None, **setup):
    """Gives the address of `serve` for this pipeline, on a free port."""
    app = build_app(Setup(ModelRef(), pipeline=pipeline, ensemble=MEMBERS, **setup))
    with socket.create_server(("127.0.0.1", 0)) as listener, running(app, listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


def enter(page, text):
    page.fill("#text", text)
    page.keyboard.press("Enter")
    expect(page.locator("#working")).to_be_empty()


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def arcs_in(page, box="#tree", *, gold=False):
    arcs = page.locator(f"{box} svg.displacy").evaluate(_ARCS)
    return [arc for arc in arcs if (arc["style"] == "gold") == gold]


def governors_in(page, box="#tree", *, gold=False):
    arcs = sorted(arcs_in(page, box, gold=gold), key=lambda arc: arc["dependent"])
    return [arc["governor"] for arc in arcs]


def crossed_labels(page, box):
    """Those that a line runs through, or that the picture's edge cuts."""
    return page.locator(f"{box} svg.displacy").evaluate(_CROSSED)


def words_in(page, box="#tree"):
    return page.locator(f"{box} .displacy-word").all_text_contents()


def cells_in(page):
    """Each head's percent, as the heat map gives it to a screen reader."""
    labels = page.locator("#heatmap button").evaluate_all("all => all.map(b => b.ariaLabel)")
    return [label.split(" ")[2].partition("%")[0] for label in labels]


def view_of(page):
    """The menus' values, and all that is drawn."""
    menus = page.locator("#view select").evaluate_all("all => all.map(menu => menu.value)")
    pictures = [page.inner_html(part) for part in ("#heatmap", "#tree")]
    return menus, page.inner_text("#view"), pictures


def is_on_screen(page, selector):
    return page.locator(selector).first.evaluate(
        """(node) => {
          const box = node.getBoundingClientRect();
          return box.width > 0 && box.left >= 0 && box.top >= -1
            && box.right <= innerWidth && box.bottom <= innerHeight;
        }"""
    )


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def smallest_text(page):
    """The size on the screen, in pixels, of the smallest text that the page shows."""
    return page.evaluate(
        """() => Math.min(...[...document.querySelectorAll("main *")]
          .filter((node) => node.checkVisibility() && !node.children.length && node.textContent)
          .map((node) => {
            const { a, b } = node.getScreenCTM?.() ?? { a: 1, b: 0 };
            return parseFloat(getComputedStyle(node).fontSize) * Math.hypot(a, b);
          }))"""
    )


def has_shadow_at_end(page, box):
    """Whether a strip along a box's right edge is shaded nearly all the way down."""
    shot = Image.open(io.BytesIO(page.locator(box).first.screenshot())).convert("L")
    return np.quantile(np.asarray(shot)[:, -3], 0.8) < 230


def download_of(page, button):
    with page.expect_download() as download:
        page.locator(button).first.press("Enter")
    return download.value


def saved(page, button):
    return download_of(page, button).path().read_text(encoding="utf-8")


def text_of(svg):
    """It also fails unless the SVG is well-formed."""
    return " ".join(" ".join(ElementTree.fromstring(svg).itertext()).split())

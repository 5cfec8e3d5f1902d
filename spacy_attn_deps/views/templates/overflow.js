// A table or a chart that is wider than the screen says so, since its edge alone is easy to miss.
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) target.parentNode.classList.toggle("too-wide", target.scrollWidth > target.clientWidth + 1);
});
for (const box of document.querySelectorAll("figure > .rows, figure > .chart")) overflows.observe(box);

// Starts the explorer as a file. In a notebook, its frame grows to fit it.
followAddress(view.open);
if (window.frameElement) {
  const fit = () => { frameElement.style.height = `${document.body.offsetHeight + 20}px`; };
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.body);
}

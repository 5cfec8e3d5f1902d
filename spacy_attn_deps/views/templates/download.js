// Each chart's SVG button saves the picture that the page shows.
for (const button of document.querySelectorAll("[data-save]")) {
  button.addEventListener("click", () => {
    const svg = new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
    const link = document.createElement("a");
    link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
    link.download = `${button.dataset.save}.svg`;
    link.click();
  });
}

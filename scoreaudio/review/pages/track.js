// Links and charts lead to a time. `viewer` comes from roll.js in the report, and from player.js in the review.
function goToLink(hash) {
  const seconds = /^#t=(\d+\.?\d*)$/.exec(hash)?.[1];
  if (seconds) viewer.goTo(Number(seconds));
  return Boolean(seconds);
}

// The charts stretch with the page, so places on them are shares of their width.
function axisShare() {
  return byId("charts").dataset.axisPx / byId("charts").querySelector("svg").viewBox.baseVal.width;
}

function drawFrame() {
  const [start, end] = viewer.shownS().map((seconds) => Math.min(seconds / viewer.durationS(), 1) * (1 - axisShare()));
  Object.assign(byId("window").style, { left: `${100 * (axisShare() + start)}%`, width: `${100 * (end - start)}%` });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#t=']");
  const box = event.target.closest("#charts")?.getBoundingClientRect();
  if (link) {
    event.preventDefault(); // Back leads to the list, however many places were visited
    goToLink(link.hash);
    byId("viewer").scrollIntoView({ block: "nearest" });
  } else if (box) {
    const share = ((event.clientX - box.left) / box.width - axisShare()) / (1 - axisShare());
    viewer.goTo(Math.max(0, share) * viewer.durationS());
  }
});
byId("show-labels").addEventListener("change", ({ target }) => {
  byId("viewer").classList.toggle("bare", !target.checked);
});
addEventListener("resize", drawFrame);
addEventListener("hashchange", () => goToLink(location.hash));

function goToStart() {
  if (!goToLink(location.hash)) goToLink(document.querySelector("#passages a")?.hash);
  drawFrame();
}

// The labels over the spectrogram, in tiles that are fetched as they come into view.
const tiles = Object.assign(document.createElement("div"), { id: "tiles" });
// Through a slot they scroll with the player, and yet take the page's styles.
player.getWrapper().prepend(document.createElement("slot"));
player.getWrapper().getRootNode().host.append(tiles);

function drawTiles() {
  const [first, last] = viewer.shownS().map((seconds) => Math.floor((seconds * pxPerS) / track.tilePx));
  const count = Math.ceil((track.durationS * pxPerS) / track.tilePx);
  const view = `${track.address} ${track.basis.sound} ${pxPerS}`;
  for (const tile of [...tiles.children]) {
    if (tile.view !== view || tile.index < first - 2 || tile.index > last + 2) tile.remove();
  }
  for (let index = first; index < Math.min(last + 2, count); index++) {
    let tile = [...tiles.children].find((other) => other.index === index);
    if (!tile) {
      tile = Object.assign(document.createElement("div"), { index, view });
      tile.style.left = `${index * track.tilePx}px`;
      tiles.append(tile);
    }
    if (tile.labels !== track.basis.labels) fillTile(tile);
  }
}

// Until the answer comes, the tile keeps its earlier labels, so that the picture does not flicker.
async function fillTile(tile) {
  const labels = track.basis.labels;
  tile.labels = labels;
  try {
    const html = await request(`${track.address}/tile?px_per_s=${pxPerS}&index=${tile.index}`);
    if (tile.labels === labels) tile.innerHTML = html;
  } catch (error) {
    tile.labels = null; // the next drawing asks again
    warn(error.message);
  }
}

// The playhead keeps its place on the screen; if it is out of view, the nearer edge does.
function zoom(steps) {
  const [startS, endS] = viewer.shownS();
  const fixedS = clamp(nowS(), startS, endS);
  pxPerS = track.zooms[track.zooms.indexOf(pxPerS) + steps] ?? pxPerS;
  player.zoom(pxPerS);
  scrollToTime(fixedS, (fixedS - startS) / (endS - startS));
  drawView();
}

for (const name of ["scroll", "resize"]) player.on(name, drawView);

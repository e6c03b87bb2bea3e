// The review's viewer: wavesurfer plays and scrolls, over tiles that are fetched as they come into view.
const STRETCH = { id: "stretch", color: "#a9c8ff2e", drag: false, resize: false };
const LEAD_IN_S = 1;
let track; // the page's state, as the server gave it
let pxPerS = 56;
let stretch = null; // the region that is selected
let gains = null;

const regions = WaveSurfer.Regions.create();
const player = WaveSurfer.create({
  container: "#player",
  height: Number(byId("player").dataset.heightPx),
  minPxPerSec: pxPerS,
  fillParent: false,
  autoScroll: false,
  waveColor: "transparent",
  progressColor: "transparent",
  cursorColor: "#5dffb0",
  cursorWidth: 2,
  plugins: [regions],
});
const media = player.getMediaElement();
// Through a slot the tiles scroll with the player, and yet take the page's styles.
const tiles = Object.assign(document.createElement("div"), { id: "tiles" });
player.getWrapper().prepend(document.createElement("slot"));
player.getWrapper().getRootNode().host.append(tiles);

const viewer = {
  durationS: () => track.durationS,
  shownS: () => [player.getScroll() / pxPerS, (player.getScroll() + player.getWidth()) / pxPerS],
  goTo(seconds) {
    player.setTime(Math.min(Math.max(seconds, 0), track.durationS));
    reveal(seconds);
  },
};

function reveal(seconds, share = 1 / 3) {
  const [startS, endS] = viewer.shownS();
  if (seconds < startS || seconds > endS - (endS - startS) / 20) player.setScroll(seconds * pxPerS - share * player.getWidth());
}

function drawTiles() {
  const [first, last] = viewer.shownS().map((seconds) => Math.floor((seconds * pxPerS) / track.tilePx));
  const version = `${track.address} ${pxPerS}`;
  for (const tile of [...tiles.children]) {
    if (tile.version !== version || tile.index < first - 2 || tile.index > last + 2) tile.remove();
  }
  for (let index = first; index <= last + 1 && index * track.tilePx < track.durationS * pxPerS; index++) {
    const tile = [...tiles.children].find((tile) => tile.index === index) ?? tiles.appendChild(document.createElement("div"));
    if (tile.labels === track.basis.labels) continue;
    const labels = track.basis.labels;
    Object.assign(tile, { index, version, labels }).style.left = `${index * track.tilePx}px`;
    request(`${track.address}/tile?px_per_s=${pxPerS}&index=${index}`).then(
      (html) => tile.labels === labels && (tile.innerHTML = html),
      (error) => say(error.message, true),
    );
  }
}

function zoom(step) {
  const [startS, endS] = viewer.shownS();
  const share = Math.min(Math.max((player.getCurrentTime() - startS) / (endS - startS), 0), 1);
  pxPerS = track.zooms[track.zooms.indexOf(pxPerS) + step] ?? pxPerS;
  player.zoom(pxPerS);
  player.setScroll((startS + share * (endS - startS)) * pxPerS - share * player.getWidth());
  drawView();
}

// The file has the recording on the left and the labels on the right. Both ears get the mix.
function setBalance() {
  const share = Number(byId("mix").value);
  gains?.forEach((gain, channel) => (gain.gain.value = Math.min(1, 2 * (channel ? share : 1 - share))));
}

function play() {
  if (!track.hasAudio) return;
  if (!gains) {
    const context = new AudioContext();
    const splitter = context.createMediaElementSource(media).connect(context.createChannelSplitter(2));
    gains = [0, 1].map((channel) => splitter.connect(context.createGain(), channel));
    for (const gain of gains) gain.connect(context.destination);
    setBalance();
  }
  gains[0].context.resume();
  media.play().catch((error) => error.name === "NotAllowedError" && say("Press Space to play."));
}

const audioAddress = () => (track.hasAudio ? `${track.address}/audio.wav?labels=${track.basis.labels}` : "");

// After a correction the labels sound differently, and the recording goes on where it was.
function hearNewLabels() {
  if (!track.hasAudio || media.getAttribute("src") === audioAddress()) return;
  const [seconds, playing] = [player.getCurrentTime(), !media.paused];
  media.src = audioAddress();
  media.currentTime = seconds;
  if (playing) play();
}

function select(startS, endS) {
  if (startS < endS) regions.addRegion({ start: startS, end: endS, ...STRETCH });
  else setStretch(null);
}

function setStretch(region) {
  stretch?.remove();
  stretch = region;
  if (region) region.element.style.pointerEvents = "none"; // bar lines and clicks get through it
  byId("stretch").value = stretch ? `${stretch.start.toFixed(2)} to ${stretch.end.toFixed(2)} s` : "none";
}

const isLooping = () => stretch && byId("loop").ariaPressed === "true";

regions.enableDragSelection(STRETCH);
regions.on("region-created", (region) => region.id === "stretch" && setStretch(region));
player.on("timeupdate", (seconds) => {
  byId("clock").value = `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
  if (media.paused || media.seeking) return;
  if (isLooping() && seconds > stretch.end + LEAD_IN_S / 2) viewer.goTo(stretch.start - LEAD_IN_S);
  else if (!regions.getRegions().some((region) => region.isDragging)) reveal(seconds, 1 / 20);
});
player.on("finish", () => isLooping() && (viewer.goTo(stretch.start - LEAD_IN_S), play()));
for (const name of ["play", "pause"]) player.on(name, () => (byId("play").ariaPressed = String(!media.paused)));
player.on("error", () => say("The recording cannot be played. Is the server still running?", true));
byId("mix").addEventListener("input", setBalance);

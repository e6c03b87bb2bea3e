// Playing: wavesurfer scrolls and keeps the playhead, and a selected stretch may loop.
const STRETCH = { id: "stretch", color: "#a9c8ff2e", drag: false, resize: false };
const LEAD_IN_S = 1;
const PRESS_SPACE = "Press Space to play.";
let pxPerS = 56;
let stretch = null; // the region that is selected
let gains = null; // of the recording and of the labels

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

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const nowS = () => player.getCurrentTime();
const audioAddress = () => (track.hasAudio ? `${track.address}/audio.wav?labels=${track.basis.labels}` : "");

const viewer = {
  durationS: () => track.durationS,
  shownS: () => [player.getScroll() / pxPerS, (player.getScroll() + player.getWidth()) / pxPerS],
  goTo(seconds) {
    player.setTime(clamp(seconds, 0, track.durationS));
    reveal(seconds);
  },
};

// `share` is how far across the view that time comes to lie.
function scrollToTime(seconds, share) {
  player.setScroll(seconds * pxPerS - share * player.getWidth());
}

function reveal(seconds, share = 1 / 3) {
  const [startS, endS] = viewer.shownS();
  if (seconds < startS || seconds > endS - (endS - startS) / 20) scrollToTime(seconds, share);
}

function loadTrack() {
  setStretch(null);
  pxPerS = Math.min(pxPerS, track.zooms.at(-1));
  player.setOptions({ minPxPerSec: pxPerS });
  return player.load(audioAddress(), [[0]], track.durationS); // given peaks, it does not fetch the whole file
}

// After a correction the labels sound differently, and the recording goes on where it was.
function hearNewLabels() {
  if (!track.hasAudio || isLoading || media.getAttribute("src") === audioAddress()) return;
  const seconds = nowS();
  const wasPlaying = !media.paused;
  media.src = audioAddress();
  media.currentTime = seconds;
  if (wasPlaying) play();
}

function play() {
  if (!track.hasAudio) return;
  if (!gains) connectGains();
  gains[0].context.resume();
  if (byId("status").textContent === PRESS_SPACE) say("");
  media.play().catch((error) => {
    if (error.name === "NotAllowedError") say(PRESS_SPACE);
  });
}

function playFrom(seconds) {
  viewer.goTo(seconds);
  play();
}

// After a click has moved the playhead. A loop would pull it back.
function playHere() {
  releaseChoice();
  if (isLooping() && (nowS() < stretch.start - LEAD_IN_S || nowS() > stretch.end)) setLooping(false);
  play();
}

// The file has the recording on the left and the labels on the right. Both ears get the mix.
function connectGains() {
  const context = new AudioContext();
  const splitter = context.createMediaElementSource(media).connect(context.createChannelSplitter(2));
  gains = [0, 1].map((channel) => splitter.connect(context.createGain(), channel));
  for (const gain of gains) gain.connect(context.destination);
  shiftBalance(0);
}

function shiftBalance(steps) {
  byId("mix").stepUp(steps);
  if (!gains) return;
  const labelsShare = Number(byId("mix").value);
  gains[0].gain.value = Math.min(1, 2 * (1 - labelsShare));
  gains[1].gain.value = Math.min(1, 2 * labelsShare);
}

function select(start, end) {
  if (start < end) regions.addRegion({ start, end, ...STRETCH });
  else setStretch(null);
}

function setStretch(region) {
  stretch?.remove();
  stretch = region;
  if (stretch) stretch.element.style.pointerEvents = "none"; // bar lines and clicks get through it
  else setLooping(false);
  byId("stretch").value = stretch ? spanText(stretch.start, stretch.end) : "none";
}

const spanText = (startS, endS) => `${startS.toFixed(2)} to ${endS.toFixed(2)} s`;
const isLooping = () => byId("loop").ariaPressed === "true";

function setLooping(looping) {
  byId("loop").ariaPressed = String(looping);
}

function needsStretch() {
  if (!stretch) warn("Select a stretch first: drag over it, or press I and O.");
  return !stretch;
}

function toggleLoop() {
  if (needsStretch()) return;
  setLooping(!isLooping());
  if (isLooping()) playFrom(stretch.start - LEAD_IN_S);
}

regions.enableDragSelection(STRETCH);
regions.on("region-created", (region) => {
  if (region.id === STRETCH.id) setStretch(region);
});
player.on("timeupdate", (seconds) => {
  const tenths = Math.floor(10 * seconds);
  byId("clock").value = `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
  if (media.paused || media.seeking) return;
  if (isLooping() && seconds > stretch.end + LEAD_IN_S / 2) viewer.goTo(stretch.start - LEAD_IN_S);
  else if (!regions.getRegions().some((region) => region.isDragging)) reveal(seconds, 1 / 20);
});
player.on("finish", () => {
  if (isLooping()) playFrom(stretch.start - LEAD_IN_S);
});
for (const name of ["play", "pause"]) player.on(name, () => (byId("play").ariaPressed = String(!media.paused)));
player.on("interaction", playHere);
player.on("error", () => warn("The recording cannot be played. Is the server still running?"));
byId("mix").addEventListener("input", () => shiftBalance(0));

// Talking to the server. Each decision goes there at once, and the page then shows what the server has.
let track; // the page's state, as the server gave it
let isLoading = false; // nothing can be placed until the player knows the track's length
let turns = Promise.resolve();
let turnsLeft = 0;

async function request(address, fields) {
  const options = fields ? { method: "POST", body: new URLSearchParams(fields) } : {};
  const response = await fetch(address, options).catch(() => null);
  if (!response) throw new Error("The server has stopped.");
  const text = await response.text();
  if (!response.ok) throw new Error(response.status === 409 ? text : `${response.status} ${response.statusText}`);
  return text;
}

function say(text) {
  Object.assign(byId("status"), { textContent: text, className: "quiet" });
}

function warn(text) {
  Object.assign(byId("status"), { textContent: text, className: "fault" });
}

// Steps run one after the other, so that quick keys keep their order.
function inTurn(step) {
  saveNudge();
  turnsLeft++;
  turns = turns.then(async () => {
    try {
      await step();
    } catch (error) {
      await show(location.href).catch(() => {});
      warn(error.message);
    }
    turnsLeft--;
    drawLines();
  });
}

// A key that was pressed twice must not decide on the next passage, which nobody has heard yet.
function onThisPage(step) {
  const page = location.href;
  inTurn(async () => {
    if (location.href === page) await step();
  });
}

// Pages are swapped in place, since a browser lets only a page that has had a key or a click make sound.
async function show(address) {
  const page = new DOMParser().parseFromString(await request(address), "text/html");
  const focusedPart = document.activeElement.closest("[data-part]")?.id;
  for (const part of page.querySelectorAll("[data-part]")) byId(part.id).replaceWith(part);
  if (focusedPart) byId(focusedPart).focus({ preventScroll: true });
  const moved = address !== location.href;
  document.title = page.title;
  history.replaceState(null, "", address);
  await readState();
  if (moved) arrive();
  drawView();
}

async function readState() {
  const earlier = track;
  track = { ...JSON.parse(byId("state").textContent), address: location.pathname.replace(/\.html$/, "") };
  const isSame = track.address === earlier?.address && track.basis.sound === earlier.basis.sound;
  if (!isSame || track.bars.length !== earlier.bars.length) clearLines();
  if (isSame && track.durationS === earlier.durationS) {
    if (!tappingTimer) hearNewLabels();
    return;
  }
  isLoading = true;
  await loadTrack().finally(() => (isLoading = false));
}

// A passage of the queue plays in a loop at once. A track opens at its worst place.
function arrive() {
  const doubt = doubtS();
  setStretch(null);
  if (doubt) select(...doubt);
  setLooping(Boolean(stretch));
  if (stretch) {
    scrollToTime(stretch.start - LEAD_IN_S, 1 / 8);
    playFrom(stretch.start - LEAD_IN_S);
  } else {
    goToStart();
  }
  releaseChoice();
}

function doubtS() {
  const doubt = byId("doubt")?.dataset;
  return doubt && [Number(doubt.startS), Number(doubt.endS)];
}

function drawView() {
  if (isLoading) return;
  drawTiles();
  drawLines();
  drawFrame();
}

// Decisions that still wait for their turn would be lost with the page. Links wait for them; other ways out ask first.
async function leaveFor(address) {
  saveNudge();
  while (turnsLeft > 0) await turns;
  location.assign(address);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a:not([href^='#'])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  leaveFor(link.href);
});
addEventListener("beforeunload", (event) => {
  saveNudge();
  if (turnsLeft > 0 && !isLoading) event.preventDefault();
});

// The review's controls. Each decision goes to the server at once, and the page then shows what the server has.
const NUDGE_S = 0.02;
const TAPPING_MS = 4000;
const done = []; // this tab's corrections, for undo
const lines = new Map(); // the regions of the bar lines near the view, by index of their bar
let chosen = 0; // the bar that taps and nudges move
let isLoading = false; // regions cannot be placed until the player knows the track's length
let held = false; // whether it stays chosen while the playhead moves on
let pending = Promise.resolve();
let nudging, tapping;

async function request(address, fields) {
  const options = fields && { method: "POST", body: new URLSearchParams(fields) };
  const response = await fetch(address, options).catch(() => Promise.reject(new Error("The server has stopped.")));
  const text = await response.text();
  if (!response.ok) throw new Error(response.status === 409 ? text : `${response.status} ${response.statusText}`);
  return text;
}

function say(text, alarm = false) {
  Object.assign(byId("status"), { textContent: text, className: alarm ? "fault" : "quiet" });
}

// Steps run one after the other, so that quick keys keep their order.
function inTurn(step) {
  pending = pending.then(step).catch(async (error) => {
    await show(location.href).catch(() => {});
    say(error.message, true);
  });
}

// A key that was pressed twice must not decide on the next passage, which nobody has heard yet.
function onThisPage(step) {
  const page = location.href;
  inTurn(() => location.href === page && step());
}

async function show(address) {
  const page = new DOMParser().parseFromString(await request(address), "text/html");
  const focusedPart = document.activeElement.closest("[data-part]")?.id;
  for (const part of page.querySelectorAll("[data-part]")) byId(part.id).replaceWith(part);
  if (focusedPart) byId(focusedPart).focus({ preventScroll: true });
  const moved = address !== location.href;
  document.title = page.title;
  history.replaceState(null, "", address);
  await begin(moved);
}

async function begin(moved) {
  const earlier = track;
  for (const line of lines.values()) line.remove();
  lines.clear();
  track = { ...JSON.parse(byId("state").textContent), address: location.pathname.replace(/\.html$/, "") };
  if (track.address !== earlier?.address || track.durationS !== earlier.durationS) {
    select();
    isLoading = true;
    if (!track.zooms.includes(pxPerS)) player.setOptions({ minPxPerSec: (pxPerS = track.zooms.at(-1)) });
    await player.load(audioAddress(), [[0]], track.durationS).finally(() => (isLoading = false));
  } else if (!tapping) hearNewLabels();
  if (moved) {
    const { startS, endS } = byId("doubt")?.dataset ?? {};
    held = false;
    select(Number(startS), Number(endS));
    byId("loop").ariaPressed = String(Boolean(stretch));
    if (stretch) playFrom(stretch.start - LEAD_IN_S, 1 / 8);
    else goToStart();
    followPlayhead();
  }
  drawView();
}

function playFrom(seconds, share) {
  if (share) player.setScroll(seconds * pxPerS - share * player.getWidth());
  viewer.goTo(seconds);
  play();
}

function drawView() {
  if (isLoading) return;
  drawTiles();
  drawLines();
  drawFrame();
}

function drawLines() {
  const [startS, endS] = viewer.shownS();
  const margin = endS - startS;
  const isShown = (bar, index) =>
    index === chosen || (!(bar.dropped && track.bars[index - 1]?.dropped) && bar.startS > startS - margin && bar.startS < endS + margin);
  for (const [index, line] of lines) {
    if (line.isDragging || isShown(track.bars[index], index)) continue;
    lines.delete(index);
    line.remove();
  }
  track.bars.forEach((bar, index) => {
    if (!isShown(bar, index)) return;
    if (!lines.has(index)) {
      const line = regions.addRegion({ id: `line bar-${index}`, start: bar.startS, resize: false });
      line.on("update-end", () => moveBar(index, line.start));
      lines.set(index, line);
    }
    const pinned = track.pinnedS.some((seconds) => Math.abs(seconds - bar.startS) < 0.002);
    const colour = index === chosen ? "#fff" : pinned ? "#ff9f1c" : bar.dropped ? "#ff4f8b" : "#fff5";
    lines.get(index).element.style.borderLeft = `2px solid ${colour}`;
    lines.get(index).element.title = `Drag to where bar ${bar.name} starts`;
  });
  const bar = track.bars[chosen];
  byId("chosen").value = bar ? bar.name + (bar.dropped ? " (dropped)" : "") : "none";
}

function choose(index, hold) {
  [chosen, held] = [Math.min(Math.max(index, 0), track.bars.length - 1), hold];
  drawLines();
}

function followPlayhead() {
  if (held || isLoading) return;
  const away = (bar) => (bar.dropped ? Infinity : Math.abs(bar.startS - player.getCurrentTime()));
  const nearest = track.bars.reduce((best, bar, index) => (away(bar) < away(track.bars[best]) ? index : best), 0);
  if (nearest !== chosen) choose(nearest, false);
}

async function correct(fields, message) {
  say("Saving…");
  const row = await request(`${track.address}/correct`, { ...track.basis, ...fields });
  done.push({ page: location.href, address: track.address, row });
  await show(location.href);
  say(`Saved: ${message}.`);
}

function moveBar(index, seconds, more = {}) {
  const bar = track.bars[index];
  if (!bar) return say("These labels have no bars.", true);
  const fields = { action: "bar", start: seconds, measure: bar.measure, repeat_pass: bar.pass, ...more };
  onThisPage(() => correct(fields, `the start of bar ${bar.name}`));
}

function tap() {
  const latencyS = media.paused ? 0 : (gains[0].context.outputLatency ?? 0);
  moveBar(chosen, Math.max(player.getCurrentTime() - latencyS, 0), media.paused ? {} : { tapped: "" });
  choose(chosen + 1, true);
  clearTimeout(tapping); // new audio would interrupt the music
  tapping = media.paused ? null : setTimeout(() => ((tapping = null), hearNewLabels()), TAPPING_MS);
}

function nudge(step) {
  const [index, line] = [chosen, lines.get(chosen)];
  if (!line) return;
  const seconds = Math.max(line.start + step * NUDGE_S, 0);
  held = true;
  line.setOptions({ start: seconds, end: seconds });
  clearTimeout(nudging);
  nudging = setTimeout(() => moveBar(index, seconds), 400);
}

// In the queue, a decision on the passage or on its track leads on to the next passage.
async function nextDoubt() {
  const next = byId("doubt")?.dataset.next;
  if (next) await show(new URL(next, location).href);
  else if (byId("doubt")) location.assign("/");
}

function decideStretch(action, message) {
  onThisPage(async () => {
    if (!stretch) return say("Select a stretch first: drag over it, or press I and O.", true);
    const [start, end] = [stretch.start, stretch.end];
    const { startS, endS } = byId("doubt")?.dataset ?? {};
    await correct({ action, start, end }, `${start.toFixed(2)} to ${end.toFixed(2)} s ${message}`);
    if (start === Number(startS) && end === Number(endS)) await nextDoubt();
  });
}

function decideTrack(action) {
  onThisPage(() => correct({ action }, `the track is ${action}ed`).then(nextDoubt));
}

async function undo(row) {
  const index = done.findLastIndex((step) => !row || (step.row === row && step.address === track.address));
  const step = index < 0 ? { address: track.address, row: row ?? track.lastRow } : done.splice(index, 1)[0];
  if (!step.row) return say("There is nothing to undo.");
  await request(`${step.address}/undo`, { row: step.row });
  await show(row ? location.href : (step.page ?? location.href));
  say("Undone.");
}

// "40", "40/2" for the second pass, or a time such as "1:23". Again leads to the next bar of that number.
function goToTyped(text) {
  const [, measure, pass] = /^(?:bar|m\.?)?\s*(\d+)(?:[\s/,]+(?:pass)?\s*(\d+))?$/i.exec(text) ?? [];
  const found = [...track.bars.keys()].filter((index) => track.bars[index].measure == measure && (!pass || track.bars[index].pass == pass));
  const index = found[(byId("bar").dataset.last === text ? found.indexOf(Number(byId("bar").dataset.index)) + 1 : 0) % found.length];
  const isTime = /^\d+(:\d\d){1,2}(\.\d*)?$/.test(text);
  if (!isTime && !found.length) return say(`This track has no bar ${text}.`, true);
  Object.assign(byId("bar").dataset, { last: text, index });
  byId("loop").ariaPressed = "false";
  byId("bar").blur();
  if (isTime) held = false;
  else choose(index, track.bars[index].dropped);
  playFrom(isTime ? text.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0) : track.bars[index].startS);
  say(found.length > 1 ? `Bar ${track.bars[index].name}. It comes ${found.length} times: enter it again for the next.` : "");
}

function chooseBeside(step) {
  choose(chosen + step, true);
  if (media.paused && track.bars[chosen]) reveal(track.bars[chosen].startS);
}

function shiftBalance(step) {
  byId("mix").stepUp(step);
  setBalance();
}

const actions = {
  play: () => (media.paused ? play() : player.pause()),
  back: () => viewer.goTo(player.getCurrentTime() - 2),
  forward: () => viewer.goTo(player.getCurrentTime() + 2),
  bar: () => (byId("bar").focus(), byId("bar").select()),
  "zoom-out": () => zoom(-1),
  "zoom-in": () => zoom(1),
  "more-recording": () => shiftBalance(-1),
  "more-labels": () => shiftBalance(1),
  "previous-bar": () => chooseBeside(-1),
  "next-bar": () => chooseBeside(1),
  earlier: () => nudge(-1),
  later: () => nudge(1),
  tap,
  "stretch-start": () => select(player.getCurrentTime(), stretch?.end > player.getCurrentTime() ? stretch.end : Math.min(player.getCurrentTime() + 2, track.durationS)),
  "stretch-end": () => select(stretch?.start ?? 0, player.getCurrentTime()),
  release: () => (select(), (held = false), followPlayhead()),
  loop() {
    if (!stretch) return say("Select a stretch first: drag over it, or press I and O.", true);
    byId("loop").ariaPressed = String(!isLooping());
    if (isLooping()) playFrom(stretch.start - LEAD_IN_S);
  },
  keep: () => decideStretch("keep", "is kept"),
  exclude: () => decideStretch("exclude", "is excluded"),
  skip: () => inTurn(nextDoubt),
  accept: () => decideTrack("accept"),
  reject: () => decideTrack("reject"),
  undo: () => inTurn(() => undo()),
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.name === "row") inTurn(() => undo(button.value));
  else if (button) actions[button.id]?.();
  else if (event.target.closest("a[href^='#t='], #charts")) playAway();
  if (event.detail) button?.blur(); // after the mouse, the space bar is for playing again
});

function playAway() {
  held = false;
  if (isLooping() && (player.getCurrentTime() < stretch.start - LEAD_IN_S || player.getCurrentTime() > stretch.end)) {
    byId("loop").ariaPressed = "false";
  }
  play();
}

// A control's key is its aria-keyshortcuts.
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const native = target === byId("bar") ? key !== "Escape" : key === " " ? target.closest("button, summary, [type=checkbox]") : key.startsWith("Arrow") && target === byId("mix");
  const isUndo = (event.ctrlKey || event.metaKey) && key === "z";
  if (native || (!isUndo && (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph"))) return;
  if (target === byId("bar")) return target.blur();
  const name = isUndo ? "u" : (event.shiftKey && /^([a-z]|Arrow.*)$/i.test(key) ? "shift+" : "") + (key === " " ? "space" : key.toLowerCase());
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((one) => one.ariaKeyShortcuts.toLowerCase().split(" ").includes(name));
  if (!control) return;
  event.preventDefault();
  if (!event.repeat || "repeats" in control.dataset) actions[control.id]();
});
byId("bar").form.addEventListener("submit", (event) => (event.preventDefault(), goToTyped(byId("bar").value.trim())));
player.on("interaction", playAway);
player.on("timeupdate", followPlayhead);
player.on("scroll", () => drawView());
player.on("resize", () => drawView());
inTurn(() => begin(true));

// The bar lines: which are drawn, which one is chosen, and the three ways to move one.
const NUDGE_S = 0.02;
const NUDGING_MS = 400; // nudges that follow each other this closely are one correction
const TAPPING_MS = 4000; // this long after the last tap, the new labels are heard
const lines = new Map(); // the regions of the lines near the view, by the index of their bar
let chosen = 0; // the bar that taps and nudges move
let isHeld = false; // whether it stays chosen while the playhead moves on
let nudge = null; // the one that is not saved yet
let tappingTimer = null;
let lastTyped = { text: null, index: null };

function clearLines() {
  for (const line of lines.values()) line.remove();
  lines.clear();
}

function drawLines() {
  if (isLoading) return;
  const [startS, endS] = viewer.shownS();
  const marginS = endS - startS;
  track.bars.forEach((bar, index) => {
    const isNear = bar.startS > startS - marginS && bar.startS < endS + marginS;
    const followsDropped = bar.dropped && track.bars[index - 1]?.dropped; // one line stands for them all
    const line = lines.get(index);
    if (index === chosen || (isNear && !followsDropped) || line?.isDragging) {
      drawLine(line ?? addLine(index), bar, index);
    } else if (line) {
      lines.delete(index);
      line.remove();
    }
  });
  const bar = track.bars[chosen];
  byId("chosen").value = bar ? bar.name + (bar.dropped ? " (dropped)" : "") : "none";
}

function addLine(index) {
  const line = regions.addRegion({ id: `line bar-${index}`, start: track.bars[index].startS, resize: false });
  line.on("update-end", () => moveBar(index, line.start));
  lines.set(index, line);
  return line;
}

function drawLine(line, bar, index) {
  // A line that a person has moved stays in their hands until all that they did is saved.
  line.isMoved &&= turnsLeft > 0 || nudge !== null;
  const startS = clamp(bar.startS, 0, track.durationS);
  if (!line.isMoved && !line.isDragging && line.start !== startS) line.setOptions({ start: startS, end: startS });
  line.element.style.borderLeft = `2px solid ${lineColour(bar, index)}`;
  line.element.title = `Drag to where bar ${bar.name} starts`;
}

function lineColour(bar, index) {
  if (index === chosen) return "#fff";
  if (track.pinnedS.some((seconds) => Math.abs(seconds - bar.startS) < 0.002)) return "#ff9f1c";
  return bar.dropped ? "#ff4f8b" : "#fff5";
}

function choose(index, hold) {
  chosen = Math.max(Math.min(index, track.bars.length - 1), 0);
  isHeld = hold;
  drawLines();
}

function chooseBeside(steps) {
  choose(chosen + steps, true);
  if (media.paused && track.bars[chosen]) reveal(track.bars[chosen].startS);
}

function releaseChoice() {
  isHeld = false;
  followPlayhead();
}

function followPlayhead() {
  if (isHeld || isLoading) return;
  const seconds = nowS();
  const awayS = track.bars.map((bar) => (bar.dropped ? Infinity : Math.abs(bar.startS - seconds)));
  const nearest = awayS.reduce((best, away, index) => (away < awayS[best] ? index : best), 0);
  if (nearest !== chosen) choose(nearest, false);
}

function moveBar(index, seconds, more = {}) {
  const bar = track.bars[index];
  if (!bar) return warn("These labels have no bars.");
  if (lines.has(index)) lines.get(index).isMoved = true;
  const fields = { action: "bar", start: seconds, measure: bar.measure, repeat_pass: bar.pass, ...more };
  onThisPage(() => correct(fields, `the start of bar ${bar.name}`));
}

function tap() {
  clearTimeout(tappingTimer);
  tappingTimer = null;
  if (media.paused) {
    moveBar(chosen, nowS());
  } else {
    const heardS = Math.max(nowS() - (gains[0].context.outputLatency ?? 0), 0);
    moveBar(chosen, heardS, { tapped: "" });
    tappingTimer = setTimeout(endTapping, TAPPING_MS); // until then, new audio would interrupt the music
  }
  choose(chosen + 1, true);
}

function endTapping() {
  tappingTimer = null;
  hearNewLabels();
}

function nudgeBar(steps) {
  const line = lines.get(chosen);
  if (!line) return warn("These labels have no bars.");
  if (nudge?.index !== chosen) saveNudge();
  const seconds = Math.max(line.start + steps * NUDGE_S, 0);
  clearTimeout(nudge?.timer);
  nudge = { index: chosen, seconds, timer: setTimeout(saveNudge, NUDGING_MS) };
  isHeld = true;
  line.isMoved = true;
  line.setOptions({ start: seconds, end: seconds });
}

function saveNudge() {
  if (!nudge) return;
  const { index, seconds, timer } = nudge;
  nudge = null;
  clearTimeout(timer);
  moveBar(index, seconds);
}

// "40", "40/2" for the second pass, or a time such as "1:23".
function goToTyped(text) {
  const isTime = /^\d+(:\d\d){1,2}(\.\d*)?$/.test(text);
  const found = barsNamed(text);
  if (!isTime && !found.length) return warn(`This track has no bar ${text}.`);
  byId("bar").blur();
  setLooping(false);
  say("");
  if (isTime) {
    playFrom(text.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0));
    return releaseChoice();
  }
  const index = text === lastTyped.text ? found[(found.indexOf(lastTyped.index) + 1) % found.length] : found[0];
  const bar = track.bars[index];
  lastTyped = { text, index };
  choose(index, bar.dropped);
  playFrom(bar.startS);
  if (found.length > 1) say(`Bar ${bar.name}. It comes ${found.length} times: enter it again for the next.`);
  else if (bar.dropped) say(`Bar ${bar.name} was dropped. This is about its place; T says where it starts.`);
}

function barsNamed(text) {
  const [, measure, pass] = /^(?:bar|m\.?)?\s*(\d+)(?:[\s/,]+(?:pass)?\s*(\d+))?$/i.exec(text) ?? [];
  const fits = (bar) => bar.measure === Number(measure) && (!pass || bar.pass === Number(pass));
  return [...track.bars.keys()].filter((index) => fits(track.bars[index]));
}

player.on("timeupdate", followPlayhead);

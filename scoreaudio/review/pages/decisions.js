// Saving and undoing corrections, and the way through the queue.
const done = []; // this tab's decisions, for undo

async function correct(fields, message) {
  say("Saving…");
  const rows = JSON.parse(await request(`${track.address}/correct`, { ...track.basis, ...fields }));
  if (rows.length) done.push({ page: location.href, address: track.address, rows });
  await show(location.href);
  const staysMasked = fields.action === "keep" && rows.some((row) => row.startsWith("exclude"));
  say(`Saved: ${message}${staysMasked ? ", but stays masked where it has no labels" : ""}.`);
}

function decideStretch(action, participle) {
  if (needsStretch()) return;
  const { start, end } = stretch;
  const [doubtStartS, doubtEndS] = doubtS() ?? [];
  const isPassage = start === doubtStartS && end === Math.min(doubtEndS, track.durationS);
  const fields = isPassage ? { action, start, end, passage: "" } : { action, start, end };
  onThisPage(async () => {
    await correct(fields, `${spanText(start, end)} is ${participle}`);
    if (isPassage) await nextDoubt();
  });
}

function decideTrack(action) {
  onThisPage(async () => {
    await correct({ action }, `the track is ${action}ed`);
    await nextDoubt();
  });
}

// In the queue, a decision on the passage or on its track leads on to the next passage, and at last to the list.
async function nextDoubt() {
  const next = byId("doubt")?.dataset.next;
  if (next) await show(new URL(next, location).href);
  else if (byId("doubt")) leaveFor("/");
}

// This tab's last decision, wherever it was made, or else the file's last row.
async function undoLast() {
  const last = done.pop() ?? { page: location.href, address: track.address, rows: track.lastRows };
  if (last.rows.length) await takeBack(last);
  else say("There is nothing to undo.");
}

async function undoRow(row) {
  const index = done.findLastIndex((step) => step.address === track.address && step.rows.includes(row));
  if (index >= 0) {
    done[index].rows = done[index].rows.filter((other) => other !== row);
    if (!done[index].rows.length) done.splice(index, 1);
  }
  await takeBack({ page: location.href, address: track.address, rows: [row] });
}

async function takeBack({ page, address, rows }) {
  const fields = rows.map((row) => ["row", row]);
  await request(`${address}/undo`, fields);
  await show(page);
  say("Undone.");
}

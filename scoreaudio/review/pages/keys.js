// What each control does, by its id. Its key is its aria-keyshortcuts.
const STEP_S = 2;
const actions = {
  play: () => (media.paused ? play() : player.pause()),
  back: () => viewer.goTo(nowS() - STEP_S),
  forward: () => viewer.goTo(nowS() + STEP_S),
  bar() {
    byId("bar").focus();
    byId("bar").select();
  },
  "zoom-out": () => zoom(-1),
  "zoom-in": () => zoom(1),
  "more-recording": () => shiftBalance(-1),
  "more-labels": () => shiftBalance(1),
  "previous-bar": () => chooseBeside(-1),
  "next-bar": () => chooseBeside(1),
  earlier: () => nudgeBar(-1),
  later: () => nudgeBar(1),
  tap,
  "stretch-start": () => select(nowS(), stretch?.end > nowS() ? stretch.end : nowS() + STEP_S),
  "stretch-end": () => select(stretch?.start ?? 0, nowS()),
  release() {
    setStretch(null);
    releaseChoice();
  },
  loop: toggleLoop,
  keep: () => decideStretch("keep", "kept"),
  exclude: () => decideStretch("exclude", "excluded"),
  skip: () => inTurn(nextDoubt),
  accept: () => decideTrack("accept"),
  reject: () => decideTrack("reject"),
  undo: () => inTurn(undoLast),
};

// Whether the element that has the focus, or the browser, has its own use for the key.
function isTaken(event) {
  const { key, target } = event;
  if (target === byId("bar")) return true;
  if (key === " " && target.closest("button, summary, [type=checkbox]")) return true;
  if (key.startsWith("Arrow") && target === byId("mix") && !event.shiftKey) return true;
  return hasModifier(event) && key !== "z";
}

function hasModifier(event) {
  return (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
}

// In lower case. Shift does not count where a keyboard may need it for the character, as for "+".
function shortcutOf(event) {
  if (hasModifier(event)) return "u"; // Ctrl+Z
  if (event.key === " ") return "space";
  const isShifted = event.shiftKey && /^([a-z]|Arrow.*)$/i.test(event.key);
  return (isShifted ? "shift+" : "") + event.key.toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target === byId("bar")) return byId("bar").blur();
  if (isTaken(event)) return;
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const control = controls.find((one) => one.ariaKeyShortcuts.toLowerCase().split(" ").includes(shortcutOf(event)));
  if (!control) return;
  event.preventDefault();
  if (!event.repeat || "repeats" in control.dataset) actions[control.id]();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.name === "row") inTurn(() => undoRow(button.value));
  else if (button) actions[button.id]();
  else if (event.target.closest("a[href^='#t='], #charts")) playHere();
  // After the mouse, the space bar and the arrows are for playing again.
  if (event.detail) event.target.closest("button, #mix, #show-labels")?.blur();
});

byId("bar").form.addEventListener("submit", (event) => {
  event.preventDefault();
  goToTyped(byId("bar").value.trim());
});

inTurn(async () => {
  await readState();
  arrive();
  drawView();
});

const [roll, playhead, charts, frame] = ["roll", "playhead", "charts", "window"].map((id) => document.getElementById(id));
const pxPerS = Number(roll.dataset.pxPerS);
const durationS = Number(roll.dataset.durationS);
// The charts stretch with the page, so places on them are shares of their width.
const axisShare = roll.dataset.axisPx / charts.querySelector("svg").viewBox.baseVal.width;

function mark(seconds) {
  playhead.hidden = false;
  playhead.style.left = `${seconds * pxPerS}px`;
}

function goTo(seconds) {
  mark(seconds);
  roll.scrollLeft = seconds * pxPerS - roll.clientWidth / 3;
}

function goToLink(hash) {
  const seconds = /^#t=(\d+\.?\d*)$/.exec(hash)?.[1];
  if (seconds) goTo(Number(seconds));
  return Boolean(seconds);
}

function drawFrame() {
  const share = (px) => (Math.min(px, roll.scrollWidth) / (durationS * pxPerS)) * (1 - axisShare);
  frame.style.left = `${100 * (axisShare + share(roll.scrollLeft))}%`;
  frame.style.width = `${100 * Math.min(share(roll.clientWidth), 1 - axisShare)}%`;
}

function follow(audio) {
  const seconds = Number(audio.dataset.startS) + audio.currentTime;
  const px = seconds * pxPerS - roll.scrollLeft;
  if (px < 0 || px > roll.clientWidth) goTo(seconds);
  mark(seconds);
  if (!audio.paused) requestAnimationFrame(() => follow(audio));
}

const clips = document.querySelectorAll("audio");
for (const audio of clips) {
  audio.addEventListener("play", () => {
    for (const other of clips) if (other !== audio) other.pause();
    goTo(Number(audio.dataset.startS));
    roll.scrollIntoView({ block: "nearest" });
    follow(audio);
  });
}
for (const link of document.querySelectorAll("a[href^='#t=']")) {
  link.addEventListener("click", () => {
    goToLink(link.hash);
    roll.scrollIntoView({ block: "nearest" });
  });
}
charts.addEventListener("click", ({ clientX }) => {
  const box = charts.getBoundingClientRect();
  goTo(Math.max(0, ((clientX - box.left) / box.width - axisShare) / (1 - axisShare)) * durationS);
});
document.getElementById("show-labels").addEventListener("change", ({ target }) => {
  roll.classList.toggle("bare", !target.checked);
});
roll.addEventListener("scroll", drawFrame);
addEventListener("resize", drawFrame);
addEventListener("hashchange", () => goToLink(location.hash));
goToLink(location.hash) || goToLink(document.querySelector("#passages a")?.hash);
drawFrame();

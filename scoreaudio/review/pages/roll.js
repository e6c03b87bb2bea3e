// The report's viewer: tiles that are all in the page, and a playhead that follows the clips.
const [roll, playhead] = ["roll", "playhead"].map(byId);
const pxPerS = Number(roll.dataset.pxPerS);

function mark(seconds) {
  playhead.hidden = false;
  playhead.style.left = `${seconds * pxPerS}px`;
}

const viewer = {
  durationS: () => Number(roll.dataset.durationS),
  shownS: () => [roll.scrollLeft / pxPerS, (roll.scrollLeft + roll.clientWidth) / pxPerS],
  goTo(seconds) {
    mark(seconds);
    roll.scrollLeft = seconds * pxPerS - roll.clientWidth / 3;
  },
};

function follow(audio) {
  const seconds = Number(audio.dataset.startS) + audio.currentTime;
  const [startS, endS] = viewer.shownS();
  if (seconds < startS || seconds > endS) viewer.goTo(seconds);
  mark(seconds);
  if (!audio.paused) requestAnimationFrame(() => follow(audio));
}

const clips = document.querySelectorAll("audio");
for (const audio of clips) {
  audio.addEventListener("play", () => {
    for (const other of clips) if (other !== audio) other.pause();
    viewer.goTo(Number(audio.dataset.startS));
    roll.scrollIntoView({ block: "nearest" });
    follow(audio);
  });
}
roll.addEventListener("scroll", drawFrame);
goToStart();

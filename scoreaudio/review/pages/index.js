// The list comes back as it was left: with its filter, and scrolled to the same place.
const memory = `list of ${location.host || location.pathname}`;
const left = JSON.parse(sessionStorage.getItem(memory)) ?? { filter: "", place: null };
const tableTop = () => byId("tracks").getBoundingClientRect().top; // what is above it may change in height

function applyFilter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll("#tracks tbody tr")) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

byId("filter").value = left.filter;
applyFilter();
history.scrollRestoration = "manual";
if (left.place === null) byId("start")?.focus();
else scrollBy(0, tableTop() - left.place);
byId("filter").addEventListener("input", applyFilter);
for (const event of ["input", "scroll", "click"]) {
  addEventListener(event, () => {
    const place = scrollY ? tableTop() : null;
    sessionStorage.setItem(memory, JSON.stringify({ filter: byId("filter").value, place }));
  });
}
addEventListener("pageshow", ({ persisted }) => {
  if (persisted && location.host) location.reload(); // the review has moved on since
});

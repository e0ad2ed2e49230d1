// The dashboard. What follows # in the address says which page to ask for, so every view has a link.

let [timer, latestRequest] = [0, 0];

// In milliseconds. Watching takes a hundredth of a core; up to a thirtieth if that keeps the pause to 20 s.
const pauseAfter = (work) => Math.max(2000, Math.min(20000, 100 * work), 30 * work);

async function refresh(isNew) {
  clearTimeout(timer);
  const request = ++latestRequest;
  let work = 0;
  document.getElementById("reading").hidden = !isNew;
  try {
    const response = await fetch(`page?${location.hash.slice(1)}`);
    const [page, start] = [await response.json(), performance.now()];
    if (request !== latestRequest) return;
    document.getElementById("offline").hidden = true;
    show(page);
    work = Number(response.headers.get("Work-Milliseconds")) + performance.now() - start;
  } catch (error) {
    document.getElementById("offline").hidden = false;
    if (!(error instanceof TypeError)) console.error(error); // A failed request is a TypeError.
  }
  const pause = pauseAfter(isNew ? 0 : work); // A first look also loads libraries and fills caches.
  if (request !== latestRequest) return;
  document.getElementById("reading").hidden = true;
  if (!document.hidden) timer = setTimeout(refresh, pause);
}

main.addEventListener("change", () => {
  const query = new URLSearchParams(location.hash.slice(1));
  query.set("show", ""); // With no box ticked, nothing is drawn.
  for (const box of main.querySelectorAll("input:checked")) query.append("show", box.value);
  history.replaceState(null, "", `#${query}`);
  refresh(true);
});
addEventListener("hashchange", () => refresh(true).then(() => scrollTo(0, 0)));
document.addEventListener("visibilitychange", () => document.hidden || refresh(true));
refresh(true);

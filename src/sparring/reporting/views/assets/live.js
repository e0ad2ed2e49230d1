// The dashboard. What follows # in the address holds the token and says which page to ask for, so every view
// has a link.

const locked = document.getElementById("locked");
const ticked = new Map(); // A link names only a path, so each folder's ticks are remembered here.
let [timer, latestRequest] = [0, 0];

// In milliseconds. Watching takes a hundredth of a core; up to a thirtieth if that keeps the pause to 20 s.
const pauseAfter = (work) => Math.max(2000, Math.min(20000, 100 * work), 30 * work);

// The token goes in a header, since proxies log the addresses that they are asked for.
function requestPage() {
  const query = address();
  const headers = { "Sparring-Token": encodeURIComponent(query.get("token")) };
  query.delete("token");
  return fetch(`page?${query}`, { headers, redirect: "error" });
}

const currentPath = () => address().get("path") || ".";

function keepInAddress(runs) {
  const query = address();
  query.set("show", ""); // With no run named, nothing is drawn.
  for (const run of runs) query.append("show", run);
  if (location.hash !== `#${query}`) history.replaceState(null, "", `#${query}`);
  ticked.set(currentPath(), runs);
}

async function refresh(isNew) {
  clearTimeout(timer);
  const request = ++latestRequest;
  let work = 0;
  document.getElementById("reading").hidden = !isNew;
  const runs = address().has("show") ? address().getAll("show").filter(Boolean) : ticked.get(currentPath());
  if (runs) keepInAddress(runs);
  try {
    const response = await requestPage();
    const [page, start] = [response.status === 403 ? null : await response.json(), performance.now()];
    if (request !== latestRequest) return;
    document.getElementById("offline").hidden = true;
    [main.hidden, locked.hidden] = [!page, Boolean(page)];
    if (page?.drawn?.length && !address().has("show")) keepInAddress(page.drawn); // New runs change the default.
    if (page) show(page);
    work = Number(response.headers.get("Work-Milliseconds")) + performance.now() - start;
  } catch (error) {
    document.getElementById("offline").hidden = false;
    if (!(error instanceof TypeError)) console.error(error); // A failed request is a TypeError.
  }
  const pause = pauseAfter(isNew ? 0 : work); // A first look also loads libraries and fills caches.
  if (request !== latestRequest) return;
  document.getElementById("reading").hidden = true;
  if (!document.hidden && locked.hidden) timer = setTimeout(refresh, pause);
}

main.addEventListener("change", () => {
  keepInAddress([...main.querySelectorAll("input:checked")].map((box) => box.value));
  refresh(true);
});
locked.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = address();
  query.set("token", locked.querySelector("input").value.match(/token=(\w+)/)[1]);
  location.replace(`#${query}`);
});
addEventListener("hashchange", () => {
  parts.clear(); // Their links may hold another token.
  refresh(true).then(() => scrollTo(0, 0));
});
document.addEventListener("visibilitychange", () => document.hidden || refresh(true));
refresh(true);

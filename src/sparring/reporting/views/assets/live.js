// The dashboard. What follows # in the address says which page to ask for, so every view has a link.

const PAUSE = { shortest: 2000, longest: 20000, perMillisecondOfWork: 100 };
let [timer, latestRequest] = [0, 0];

// The pause grows with the work that a refresh took, so that watching costs a run little of its machine.
async function refresh(isNew) {
  clearTimeout(timer);
  const request = ++latestRequest;
  let work = 0;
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
  const pause = Math.min(PAUSE.longest, Math.max(PAUSE.shortest, isNew ? 0 : work * PAUSE.perMillisecondOfWork));
  if (request === latestRequest && !document.hidden) timer = setTimeout(refresh, pause);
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

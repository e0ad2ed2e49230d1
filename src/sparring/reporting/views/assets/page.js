// A page from its data. A part whose data has not changed keeps its element, and so its scroll position.

const CHARTS = { lines: drawLines, stack: drawStack, heatmap: drawHeatmap };
const NARROWEST = 160; // A hidden frame, or a window that is being captured, has no width to draw in.
const main = document.querySelector("main");
const painters = new WeakMap();
let parts = new Map();

const address = () => new URLSearchParams(location.hash.slice(1));
const link = (text, path) =>
  html("a", { href: `#${new URLSearchParams({ token: address().get("token"), path })}` }, text);
const controls = () => [...main.querySelectorAll("a, input, .scroll")];
const identity = (control) =>
  [control.closest("figure")?.querySelector("h3").textContent, control.tagName, control.value, control.href].join();
const pill = (state) => html("span", { class: `state ${state}` }, state);
const bar = (share) =>
  html("span", { class: "bar" }, html("i", { style: { width: `${100 * Math.min(1, share)}%` } }));

function header({ title, subtitle, state, progress, trail }) {
  return html(
    "header", { class: state },
    html("nav", {}, html("b", {}, "Sparring"), (trail ?? []).map(([name, path]) => link(name, path))),
    html("div", { class: "heading" }, html("h1", {}, title), state && pill(state)),
    html("p", { class: "subtitle" }, subtitle.join(" · ")),
    progress && html("p", { class: "progress" }, bar(progress.share), html("span", {}, progress.text)),
  );
}

function notice({ title, text, command, is_fault }, state) {
  return html("aside", { class: `notice ${is_fault ? "damaged" : state ?? ""}` },
    html("h3", {}, title), text.split("\n").map((line) => html("p", {}, line)), command && html("code", {}, command));
}

function tiles(entries) {
  return html("dl", { class: "tiles" }, entries.map(([label, value, unit, note]) =>
    html("div", {}, html("dt", {}, label),
      html("dd", {}, value, unit && html("small", {}, ` ${unit}`), note && html("p", {}, note)))));
}

function diagnoses(found) {
  return html("div", { class: "diagnoses" }, found.map(({ summary, evidence, advice }) =>
    html("aside", { class: "notice diagnosis" },
      html("h3", {}, summary), html("p", {}, evidence), html("p", {}, html("b", {}, "What to try. "), advice))));
}

function tableCell(cell) {
  if (typeof cell === "string") return cell;
  if (cell.state) return pill(cell.state);
  if (cell.share !== undefined) return [bar(cell.share), cell.text];
  if (cell.choice === undefined) return link(cell.text, cell.path);
  const box = html("input", {
    type: "checkbox", name: "show", value: cell.choice, "aria-label": `Draw ${cell.text}`,
    disabled: cell.colour === null && cell.is_full ? "" : undefined,
    checked: cell.colour === null ? undefined : "", style: { accentColor: colourOf(cell.colour ?? 0) },
  });
  return [box, link(cell.text, cell.choice)];
}

function table({ columns, rows }) {
  return html("table", {},
    html("thead", {}, html("tr", {}, columns.map((name) => html("th", {}, name)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, tableCell(cell)))))));
}

function facts({ entries }) {
  return html("dl", {}, entries.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

function card(panel, axis) {
  const isChart = panel.kind in CHARTS;
  const body = isChart
    ? html("div", { class: "chart" })
    : html("div", { class: "scroll", tabindex: 0 }, (panel.kind === "table" ? table : facts)(panel));
  if (isChart) painters.set(body, (width) => CHARTS[panel.kind](panel, width, axis));
  return html("figure", { class: panel.kind },
    html("figcaption", {}, html("h3", {}, panel.title), panel.note && html("p", {}, panel.note)), body);
}

// All widths are read before anything is drawn, so that the browser lays the page out once.
function paint() {
  const widths = [...main.querySelectorAll(".chart")].map((body) => [body, body.clientWidth]);
  for (const [body, width] of widths) {
    if (width < NARROWEST || body.dataset.width === String(width)) continue;
    body.dataset.width = width;
    body.replaceChildren(...painters.get(body)(width).filter(Boolean));
  }
}

function arrange(parent, children) {
  for (const child of [...parent.children].filter((child) => !children.includes(child))) child.remove();
  children.forEach((child, i) => parent.children[i] === child || parent.insertBefore(child, parent.children[i] ?? null));
  return parent;
}

function show(page) {
  const [before, axis, scrolled] = [parts, page.axis ?? { end: 0, stages: [] }, scrollY];
  const offsets = new Map([...main.querySelectorAll(".scroll")].map((each) =>
    [each.parentNode.querySelector("h3").textContent, [each.scrollLeft, each.scrollTop]]));
  const focused = main.contains(document.activeElement) && identity(document.activeElement);
  parts = new Map();
  const part = (make, ...data) => {
    const key = make.name + JSON.stringify(data);
    return parts.set(key, before.get(key) ?? make(...data)).get(key);
  };
  const heading = (title) => html("h2", {}, title);
  const section = () => html("section", {});
  arrange(main, [
    part(header, { ...page, sections: undefined }),
    ...page.notices.map((each) => part(notice, each, page.state)),
    page.tiles?.length && part(tiles, page.tiles),
    page.diagnoses?.length && part(diagnoses, page.diagnoses),
    ...page.sections.flatMap(({ title, panels }) => [
      part(heading, title),
      arrange(part(section, title), panels.map((panel) => part(card, panel, panel.kind in CHARTS && axis))),
    ]),
  ].filter(Boolean));
  document.title = `${page.title} · Sparring`;
  paint();
  for (const each of main.querySelectorAll(".scroll")) {
    each.scrollTo(...(offsets.get(each.parentNode.querySelector("h3").textContent) ?? [0, 0]));
  }
  controls().find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  scrollTo(0, scrolled);
}

addEventListener("resize", paint);

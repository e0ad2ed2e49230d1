// Charts over the steps of a run. Each is a function of its panel, its width and the page's axis.

const PLOT = { height: 190, top: 10, right: 14, bottom: 22, left: 42 };
const LATEST = { gap: 12, width: 30 };

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
const point = (x, y) => `${x.toFixed(1)},${y.toFixed(1)}`;

function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9);
  return Array.from({ length: Math.ceil(high / step - 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

function linearAxis(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = low === high ? Math.abs(low) / 10 || 1 : 0;
  const marks = ticks(low && low - room, high + room, 4);
  return { marks, label: figure, at: scale(marks[0], marks.at(-1), PLOT.height - PLOT.bottom, PLOT.top) };
}

// Values too small to tell from 0 lie on the floor.
function logAxis(values) {
  const high = Math.max(...values);
  const low = Math.max(Math.min(...values), high * 1e-6);
  if (!(high > 8 * low)) return linearAxis([0, ...values]);
  const factors = high < 300 * low ? [1, 3] : [1];
  const powers = Array.from({ length: 9 }, (_, i) => 10 ** (Math.floor(Math.log10(low)) + i));
  const all = powers.flatMap((power) => factors.map((factor) => factor * power));
  const marks = all.filter((_, i) => all[i + 1] > low && !(all[i - 1] >= high));
  const at = scale(Math.log(marks[0]), Math.log(marks.at(-1)), PLOT.height - PLOT.bottom, PLOT.top);
  return { marks, label: figure, at: (value) => at(Math.log(Math.max(value, marks[0]))) };
}

// The grid, the labels and the stages' boundaries around what `draw(x)` gives. `spare` pixels stay free at the right.
function frame(title, width, y, end, stages, draw, spare = 0) {
  const [right, floor] = [width - PLOT.right - spare, PLOT.height - PLOT.bottom];
  const x = scale(0, end || 1, PLOT.left, right);
  const steps = ticks(0, end || 1, Math.max(3, width / 90)).filter((mark) => mark <= end && mark % 1 === 0);
  const stepLabel = (mark) => (mark >= 1e3 && mark < 1e4 ? `${mark / 1e3}k` : figure(mark));
  const cursor = svg("line", { class: "cursor", y1: PLOT.top, y2: floor });
  const chart = svg(
    "svg", { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", "aria-label": title },
    y.marks.map((mark) => [
      svg("line", { class: "grid", x1: PLOT.left, x2: right, y1: y.at(mark), y2: y.at(mark) }),
      svg("text", { class: "end", x: PLOT.left - 6, y: y.at(mark) + 4 }, y.label(mark)),
    ]),
    steps.map((mark) => svg("text", { x: x(mark), y: floor + 16 }, mark ? stepLabel(mark) : "step 0")),
    draw(x),
    stages.map(([at, name]) => [
      svg("line", { class: "level", x1: x(at), x2: x(at), y1: PLOT.top, y2: floor }),
      svg("text", { class: "start", x: x(at) + 4, y: PLOT.top - 1 }, shortened(name, 14)),
    ]),
    cursor,
  );
  const pointAt = (at) => filled(cursor, { x1: x(at), x2: x(at) }, []);
  return { chart, pointAt, stepsAt: scale(PLOT.left, right, 0, end) };
}

function legend(entries) {
  return html("p", { class: "legend" }, entries.map(([colour, name]) => html("span", {}, swatch(colour), name)));
}

function curve(points, colour, x, y) {
  const along = (key) => points.map((each) => point(x(each.x), y(each[key] ?? each.y)));
  const last = points.at(-1);
  return [
    last.low !== undefined &&
      svg("polygon", { class: "interval", fill: colour, points: [...along("high"), ...along("low").reverse()].join(" ") }),
    last.low !== undefined && points.length === 1 &&
      svg("line", { stroke: colour, x1: x(last.x), x2: x(last.x), y1: y(last.low), y2: y(last.high) }),
    svg("polyline", { class: "curve", stroke: colour, points: along("y").join(" ") }),
    svg("circle", { fill: colour, r: 2.8, cx: x(last.x), cy: y(last.y) }),
  ];
}

function drawLines(panel, width, axis) {
  const curves = panel.series.map((each, index) => ({
    name: each.name,
    colour: colourOf(each.colour ?? index),
    points: each.x
      .map((x, i) => ({ x, y: each.y[i], low: each.low?.[i], high: each.high?.[i] }))
      .filter(({ y }) => y !== null),
  }));
  const all = curves.flatMap(({ points }) => points);
  const values = all.flatMap(({ y, low, high }) => [y, low ?? y, high ?? y]);
  const y = panel.log ? logAxis(values) : linearAxis([...values, ...(panel.range ?? [])]);
  const end = Math.max(axis.end, ...all.map(({ x }) => x));
  const { chart, pointAt, stepsAt } = frame(panel.title, width, y, end, axis.stages, (x) => [
    panel.level && svg("line", { class: "level", x1: x(0), x2: x(end), y1: y.at(panel.level), y2: y.at(panel.level) }),
    curves.flatMap(({ points, colour }) => curve(points, colour, x, y.at)),
  ]);
  const nearest = (points, at) => points.reduce((a, b) => (Math.abs(b.x - at) < Math.abs(a.x - at) ? b : a));
  hoverable(chart, (pixel) => {
    const at = nearest(all, stepsAt(pixel)).x;
    const reached = curves.filter(({ points }) => points.at(-1).x >= at - end / 20);
    pointAt(at);
    return {
      title: `Step ${figure(at)}`,
      rows: reached.map(({ name, colour, points }) => {
        const { y: value, low, high } = nearest(points, at);
        return [colour, name, figure(value) + (low === undefined ? "" : ` (${figure(low)} to ${figure(high)})`)];
      }),
    };
  });
  return [chart, (curves.length > 1 || panel.named) && legend(curves.map(({ colour, name }) => [colour, name]))];
}

// One shape for each unbroken stretch of columns in which a band has a share.
function outline(boxes) {
  const stretches = [];
  boxes.forEach((box, i) => box.share && (boxes[i - 1]?.share ? stretches.at(-1).push(box) : stretches.push([box])));
  const edge = (stretch, side) => stretch.flatMap((box) => [point(box.left, box[side]), point(box.right, box[side])]);
  return stretches.map((each) => `M${[...edge(each, "top"), ...edge(each, "bottom").reverse()].join(" ")}Z`).join("");
}

// The band's name in the largest rectangle within it that has room, turned if that is too narrow.
function bandLabel({ name, age }, boxes) {
  const [length, thickness] = [7 * name.length + 8, 13];
  let best = { area: 0 };
  boxes.forEach(({ left, top, bottom }, first) => {
    for (const box of boxes.slice(first)) {
      [top, bottom] = [Math.max(top, box.top), Math.min(bottom, box.bottom)];
      const [width, height] = [box.right - left, bottom - top];
      if (height < thickness) break;
      if (width >= thickness && Math.max(width, height) >= length && width * height > best.area) {
        const centre = point((left + box.right) / 2, (top + bottom) / 2);
        best = { area: width * height, transform: `translate(${centre}) rotate(${width < length ? -90 : 0})` };
      }
    }
  });
  const shade = age === null ? "weak" : age < 0.5 ? "strong" : "dark";
  return best.area && svg("text", { class: shade, y: 4, transform: best.transform }, name);
}

// Shares hold from the step at which they were found until the next. The latest may have no steps after them, so
// they are drawn once more, beside the axis.
function drawStack(panel, width, axis) {
  const members = panel.bands.filter(({ age }) => age !== null);
  const others = panel.bands.filter(({ age }) => age === null);
  const colour = (band) =>
    band.age !== null ? colourOfAge(band.age) : `var(--other-${others.indexOf(band) % 4})`;
  const y = { ...linearAxis([0, 1]), label: percent };
  const floors = panel.x.map(() => 0);
  const end = Math.max(axis.end, panel.x.at(-1));
  const { chart, pointAt, stepsAt } = frame(panel.title, width, y, end, axis.stages, (x) => {
    const [left, right] = [x(end) + LATEST.gap, x(end) + LATEST.gap + LATEST.width];
    const bands = panel.bands.map((band) => [band, band.y.map((share, i) => ({
      share, left: x(panel.x[i]), right: x(panel.x[i + 1] ?? end),
      bottom: y.at(floors[i]), top: y.at(Math.min(1, (floors[i] += share))),
    }))]);
    const shapes = [...bands, ...bands.map(([band, boxes]) => [band, [{ ...boxes.at(-1), left, right }]])];
    return [
      shapes.map(([band, boxes]) => svg("path", { class: "band", fill: colour(band), d: outline(boxes) })),
      shapes.map(([band, boxes]) => bandLabel(band, boxes)),
      svg("text", { x: (left + right) / 2, y: PLOT.top - 3 }, "latest"),
    ];
  }, LATEST.gap + LATEST.width);
  hoverable(chart, (pixel) => {
    const i = panel.x.findLastIndex((at) => at <= stepsAt(pixel));
    if (i < 0) return null;
    const heaviest = panel.bands.filter((band) => band.y[i] > 0).sort((a, b) => b.y[i] - a.y[i]);
    pointAt(panel.x[i]);
    return {
      title: `At step ${figure(panel.x[i])}`,
      rows: heaviest.slice(0, 8).map((band) => [colour(band), band.name, percent(band.y[i])]),
    };
  });
  const key = legend(others.slice(0, 8).map((band) => [colour(band), band.name]));
  if (members.length) key.prepend(ramp(members[0].name, members.map(colour), members.at(-1).name));
  return [chart, key];
}

function ramp(first, colours, last) {
  if (colours.length === 1) return html("span", {}, swatch(colours[0]), first);
  const background = `linear-gradient(to right, ${colours.join()})`;
  return html("span", {}, first, html("i", { class: "ramp", style: { background } }), last);
}

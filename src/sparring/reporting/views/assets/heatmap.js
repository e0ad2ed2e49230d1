// The payoff matrix. A pair that has not met is left blank.

function colourOfLead(lead) {
  const strength = Math.round(100 * Math.min(1, Math.abs(lead)) ** 0.8);
  return `color-mix(in oklab, var(${lead > 0 ? "--win" : "--loss"}) ${strength}%, var(--even))`;
}

const LONGEST_NAME = 16; // It has room for the simulations of search:N:POLICY.
const STRIP = 4; // With several learners, a strip beside each row and below each column has its learner's colour.

function drawHeatmap(panel, width) {
  const { rows, columns, values, games, lineages } = panel;
  const learners = [...new Set(Object.values(lineages))];
  const colourOfLearner = (learner) => colourOf(learners.indexOf(learner) + 2); // Blue and orange mean scores.
  const strip = (name, box) => lineages[name] && svg("rect", { ...box, fill: colourOfLearner(lineages[name]) });
  const fullName = (name) => (lineages[name] ? `${name} (${lineages[name]})` : name);
  const [firstBot, gap] = [columns.length - panel.bots, panel.bots ? 8 : 0];
  const longest = (names) => 10 + STRIP + 6.5 * Math.max(...names.map((name) => Math.min(LONGEST_NAME, name.length)));
  const [left, foot] = [longest(rows), longest(columns)];
  const across = Math.min(64, (width - left - gap) / columns.length);
  const down = Math.min(44, across * 1.25, 460 / rows.length);
  const [x, floor] = [(j) => left + j * across + (j >= firstBot ? gap : 0), rows.length * down];
  const lead = (value) => (value - panel.centre) / panel.reach;
  const cell = (value, i, j) => [
    svg("rect", {
      x: x(j), y: i * down, width: across - 1, height: down - 1, rx: 1.5,
      ...(value === null ? { class: "blank" } : { class: "cell", fill: colourOfLead(lead(value)) }),
    }),
    value !== null && across >= 38 && down >= 20 &&
      svg("text", { class: Math.abs(lead(value)) > 0.6 ? "strong" : "weak", x: x(j) + across / 2, y: (i + 0.5) * down + 4 },
        value.toFixed(2).replace(/^-(?=0\.00)/, "").replace("-", "−")),
  ];
  const cursor = svg("rect", { class: "cursor", width: across - 1, height: down - 1, rx: 1.5 });
  const [everyRow, everyColumn] = [Math.ceil(15 / down), Math.ceil(15 / across)];
  const chart = svg(
    "svg", { viewBox: `0 0 ${width} ${floor + foot}`, role: "img", "aria-label": panel.title },
    values.map((row, i) => row.flatMap((value, j) => cell(value, i, j))),
    rows.map((name, i) => strip(name, { x: left - STRIP - 2, y: i * down, width: STRIP, height: down })),
    columns.map((name, j) => strip(name, { x: x(j), y: floor + 1, width: across, height: STRIP })),
    rows.map((name, i) => i % everyRow === 0 &&
      svg("text", { class: "end", x: left - STRIP - 6, y: (i + 0.5) * down + 4 }, name)),
    columns.map((name, j) => (j >= firstBot || j % everyColumn === 0) &&
      svg("text", { class: "end", transform: `translate(${x(j) + across / 2 + 4} ${floor + STRIP + 5}) rotate(-90)` },
        shortened(name, LONGEST_NAME))),
    cursor,
  );
  hoverable(chart, (pixelX, pixelY) => {
    const i = Math.floor(pixelY / down);
    const j = columns.findIndex((_, each) => pixelX >= x(each) && pixelX < x(each) + across);
    const value = values[i]?.[j];
    if (value === undefined) return null;
    filled(cursor, { x: x(j), y: i * down }, []);
    const count = games[i][j] < 0 ? "none, it is exact" : games[i][j].toLocaleString("en");
    const result = value === null ? [] : [[null, panel.centre ? "Score" : "Utility", figure(value)]];
    return { title: `${fullName(rows[i])} against ${fullName(columns[j])}`, rows: [...result, [null, "Games", count]] };
  });
  const [worst, best] = [-1, 1].map((sign) => figure(+(panel.centre + sign * panel.reach).toPrecision(2)));
  const colours = [-1, -0.5, 0, 0.5, 1].map(colourOfLead);
  const key = legend(learners.map((learner) => [colourOfLearner(learner), learner]));
  key.prepend(ramp(`The row gets ${worst}`, colours, best));
  return [chart, key];
}

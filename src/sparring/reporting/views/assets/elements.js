"use strict";
// Making elements, and writing numbers. Text only ever enters the page as text nodes.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function figure(number) {
  const size = Math.abs(number);
  for (const [unit, suffix] of [[1e9, "G"], [1e6, "M"], [1e3, "k"]]) {
    if (size >= Math.max(unit, 1e4)) return figure(number / unit) + suffix;
  }
  const text = size > 0 && size < 1e-4 ? +number.toPrecision(2) : +number.toPrecision(size < 1000 ? 3 : 4);
  return (size > 0 && size < 1e-4 ? text.toExponential() : String(text)).replace(/^-/, "−");
}

const percent = (share) => `${+(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

const colourOf = (index) => `var(--series-${index % 8})`;
const swatch = (colour) => html("i", { class: "swatch", style: { background: colour } });

// From the oldest member, 0, to the newest, 1.
function colourOfAge(age) {
  return `oklch(${0.42 + 0.45 * age} ${0.12 + 0.04 * age} ${290 - 180 * age})`;
}

const tooltip = document.getElementById("tooltip");

// `describe(x, y)` gives a title and rows of [colour, name, value], or nothing.
function hoverable(chart, describe) {
  chart.onpointermove = chart.onpointerdown = (event) => {
    const box = chart.getBoundingClientRect();
    const found = describe(event.clientX - box.left, event.clientY - box.top);
    tooltip.hidden = !found;
    chart.classList.toggle("hovered", Boolean(found));
    if (!found) return;
    const rows = found.rows.map(([colour, name, value]) =>
      html("p", {}, colour && swatch(colour), html("span", {}, name), html("b", {}, value)));
    tooltip.replaceChildren(html("h4", {}, found.title), ...rows);
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const left = event.clientX + width + 24 < innerWidth ? event.clientX + 14 : event.clientX - width - 14;
    tooltip.style.left = `${Math.max(4, left)}px`;
    tooltip.style.top = `${Math.max(4, event.clientY - height - 10)}px`;
  };
  chart.onpointerleave = (event) => {
    tooltip.hidden = event.pointerType !== "touch"; // A finger leaves as soon as it has tapped.
    chart.classList.remove("hovered");
  };
  return chart;
}

addEventListener("scroll", () => (tooltip.hidden = true));
addEventListener("pointerdown", () => (tooltip.hidden = true), { capture: true }); // A chart then shows it again.

// Draws each <figure> from the JSON that it holds; report/html/chart.hpp describes that.

const PRINTED_WIDTHS = { wide: 860, half: 420 };
const MOST_CHARTS_AT_ONCE = 24;

function hasLook(spec, ...looks) {
  return spec.series.some((series) => looks.includes(series.look));
}

function valuesOn(spec, ...keys) {
  return spec.series
    .flatMap((series) => series.points.filter((p) => p.y !== null))
    .flatMap((point) => keys.map((key) => point[key]))
    .filter((value) => value !== undefined);
}

function scalesOf(spec, units) {
  const inUnit = (unit, ...keys) => valuesOn(spec, ...keys).map((value) => value / unit.size);
  const x = scaleFor(spec.x, units.x, inUnit(units.x, "x"));
  const y = scaleFor(spec.y, units.y, inUnit(units.y, "y", "low", "high"));
  if (spec.x.scale === "timeline")
    y.afterFit = (scale) => {
      scale.width = 60;
    };
  // Room above the lines for the names of regions.
  const strips = new Set(spec.shades.map((shade) => Math.min(shade.depth, 3))).size;
  if (strips > 0) y.suggestedMax *= 1 + 0.1 * strips;
  if (!hasLook(spec, "bars")) return { x, y };
  const name = (place) =>
    spec.x.categories[place].split(" · ", 2).map((line) => shortened(line, 24));
  return {
    x: { ...y, suggestedMax: Math.max(y.suggestedMax ?? 0, 0), ticks: { ...y.ticks, maxTicksLimit: 6 } },
    y: {
      type: "category",
      grid: { display: false },
      ticks: { color: INK, autoSkip: false, callback: name },
    },
  };
}

function legendOf(spec) {
  const generateLabels = (chart) =>
    [
      ...Chart.defaults.plugins.legend.labels
        .generateLabels(chart)
        .filter((item) => spec.series[item.datasetIndex].look !== "cells")
        .sort((a, b) => a.datasetIndex - b.datasetIndex)
        .map((item) => ({ ...item, lineDash: chart.data.datasets[item.datasetIndex].borderDash })),
      ...spec.shades.map((shade, index) => ({
        text: shade.name,
        fillStyle: tintOf(index),
        strokeStyle: "#8894a3",
        lineWidth: 0.5,
        pointStyle: "rect",
        fontColor: INK,
      })),
    ].map((item) => ({ ...item, text: shortened(item.text, 40) }));
  return {
    display: spec.series.length + spec.shades.length > 1 || spec.x.scale === "timeline",
    align: "start",
    labels: { usePointStyle: true, boxHeight: 7, padding: 9, color: INK, generateLabels },
    onClick: (event, item, legend) => {
      if ("datasetIndex" in item) Chart.defaults.plugins.legend.onClick(event, item, legend);
    },
  };
}

function tooltipOf(spec) {
  const pointOf = (item) => pointAt(spec.series[item.datasetIndex], item.dataIndex);
  const label = (item) => {
    const point = pointOf(item);
    const text = "value" in point ? valueText(spec.value, point.value) : valueText(spec.y, point.y);
    const interval =
      "low" in point
        ? ` (${valueText(spec.y, point.low)} to ${valueText(spec.y, point.high)})`
        : "";
    return `${item.dataset.label}: ${text}${interval}`;
  };
  const title = ([item]) => {
    if (!item) return "";
    const point = pointOf(item);
    return hasLook(spec, "bars") || !point.label ? valueText(spec.x, point.x) : point.label;
  };
  return {
    displayColors: false,
    filter: (item) => pointOf(item) !== undefined,
    callbacks: { title, label },
  };
}

/** Room at the right for a map's key, or for the text after the longest bar. */
function paddingOf(spec) {
  if (hasLook(spec, "cells")) return KEY_WIDTH;
  if (!hasLook(spec, "bars")) return 14;
  return (
    8 +
    6.5 * Math.max(...spec.series.flatMap((s) => s.points.map((p) => barText(p, spec.y).length)))
  );
}

/** In pixels. Bars get a height of their own, and so does each line of a long legend. */
function heightOf(spec) {
  const entries = spec.series.length + spec.shades.length;
  const legend = entries > 1 ? 34 + 20 * Math.floor((entries - 1) / 6) : 0;
  if (hasLook(spec, "named")) return 350 + legend;
  if (!hasLook(spec, "bars")) return (spec.x.scale === "timeline" ? 235 : 280) + legend;
  const inGroup = (place) => spec.series.filter((series) => pointAt(series, place)).length;
  const tallest = Math.max(...spec.x.categories.map((_, place) => inGroup(place)));
  return 62 + legend + spec.x.categories.length * (14 + 17 * tallest);
}

function drawChart(figure) {
  const spec = JSON.parse(figure.querySelector("script").textContent);
  const units = {
    x: unitFor(spec.x, valuesOn(spec, "x")),
    y: unitFor(spec.y, valuesOn(spec, "y", "high")),
  };
  const plot = Object.assign(document.createElement("div"), { className: "plot" });
  const canvas = plot.appendChild(document.createElement("canvas"));
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${spec.title}: ${titleOf(spec.y)} against ${titleOf(spec.x)}`);
  plot.style.setProperty("--height", `${heightOf(spec)}px`);
  figure.querySelector("h3").after(plot);
  const chart = new Chart(canvas, {
    type: hasLook(spec, "bars") ? "bar" : "scatter",
    data: {
      labels: spec.x.categories.map((_, place) => String(place)),
      datasets: spec.series.map((series) => datasetOf(series, spec, units)),
    },
    plugins: [layersOf(spec, units)],
    options: {
      indexAxis: hasLook(spec, "bars") ? "y" : "x",
      interaction: { mode: "nearest", intersect: hasLook(spec, "bars") },
      layout: { padding: { right: paddingOf(spec), top: 4 } },
      scales: scalesOf(spec, units),
      plugins: { legend: legendOf(spec), tooltip: tooltipOf(spec) },
    },
  });
  const caption =
    figure.querySelector("figcaption") ?? figure.appendChild(document.createElement("figcaption"));
  caption.append(savingButtons(chart, spec));
  // Paper has one width, whatever the window's.
  const printedWidth = PRINTED_WIDTHS[figure.classList.contains("wide") ? "wide" : "half"];
  addEventListener("beforeprint", () => chart.resize(printedWidth, heightOf(spec)));
  addEventListener("afterprint", () => chart.resize());
}

/** Each chart is drawn as it nears the window, and all of them before printing. */
function drawWhenNear(figures) {
  const waiting = new Set(figures);
  const draw = (figure) => {
    if (waiting.delete(figure)) drawChart(figure);
  };
  const observer = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((e) => draw(e.target)),
    { rootMargin: "600px" },
  );
  for (const figure of figures) observer.observe(figure);
  addEventListener("beforeprint", () => figures.forEach(draw));
}

function drawCharts() {
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    color: MUTED,
    devicePixelRatio: Math.max(devicePixelRatio, 2),
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const figures = document.querySelectorAll("figure");
  for (const figure of figures) figure.classList.add("drawn");
  if (figures.length <= MOST_CHARTS_AT_ONCE) figures.forEach(drawChart);
  else drawWhenNear(figures);
}

if (window.Chart) drawCharts();
addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll("details")) table.open = true;
});

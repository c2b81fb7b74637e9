// What is drawn behind and over Chart.js's own lines, dots and bars.

const TINTS = [
  "#fdeed3",
  "#dfeffa",
  "#dcf2e8",
  "#f6e5ee",
  "#f9f7d4",
  "#e8ebef",
  "#fae0d0",
  "#e6e3f6",
];

/** Between the legend and the plot, in pixels. Chart.js has no option for it. */
const LEGEND_GAP = 6;

function tintOf(index) {
  return TINTS[index % TINTS.length];
}

function visibleSeries(chart, spec, ...looks) {
  return spec.series
    .map((series, index) => ({ series, index }))
    .filter(({ series, index }) => looks.includes(series.look) && chart.isDatasetVisible(index));
}

function write(context, text, x, y, align = "left", colour = INK) {
  Object.assign(context, {
    textAlign: align,
    textBaseline: "middle",
    fillStyle: colour,
    font: `11px ${Chart.defaults.font.family}`,
  });
  context.fillText(text, x, y);
}

/** A region within another starts lower, so that the outer one shows as a strip above it. */
function drawShades(chart, spec, units) {
  const { ctx: context, chartArea: area, scales } = chart;
  const pixel = (time) =>
    Math.min(Math.max(scales.x.getPixelForValue(time / units.x.size), area.left), area.right);
  spec.shades.forEach((shade, index) => {
    const top = area.top + 15 * Math.min(shade.depth, 3);
    for (const [start, end, share] of shade.spans) {
      const [left, right] = [Math.round(pixel(start)), Math.round(pixel(end))];
      Object.assign(context, { globalAlpha: share, fillStyle: tintOf(index) });
      context.fillRect(left, top, right - left, area.bottom - top);
      context.globalAlpha = 1;
      if (share > 0.75 && context.measureText(shade.name).width + 8 < right - left) {
        write(context, shade.name, left + 4, top + 8, "left", MUTED);
      }
    }
  });
}

function drawBands(chart, spec, units) {
  const { ctx: context, scales } = chart;
  for (const { series } of visibleSeries(chart, spec, "band")) {
    const points = series.points.filter((p) => "low" in p);
    const outline = [
      ...points.map((p) => [p.x, p.low]),
      ...points.reverse().map((p) => [p.x, p.high]),
    ];
    context.beginPath();
    for (const [x, y] of outline) {
      context.lineTo(
        scales.x.getPixelForValue(x / units.x.size),
        scales.y.getPixelForValue(y / units.y.size),
      );
    }
    context.fillStyle = colourOf(series) + "2b";
    context.fill();
  }
}

function drawWhisker(context, low, high, y) {
  Object.assign(context, { strokeStyle: INK, lineWidth: 1.2 });
  context.beginPath();
  for (const [x0, y0, x1, y1] of [
    [low, y, high, y],
    [low, y - 4, low, y + 4],
    [high, y - 4, high, y + 4],
  ]) {
    context.moveTo(x0, y0);
    context.lineTo(x1, y1);
  }
  context.stroke();
}

/** Bars that became dots keep their intervals. */
function drawDotIntervals(chart, spec, units) {
  const { ctx: context, scales } = chart;
  for (const { series } of visibleSeries(chart, spec, "dots")) {
    context.strokeStyle = colourOf(series);
    context.beginPath();
    for (const { x, low, high } of series.points.filter((point) => "low" in point)) {
      const pixel = scales.x.getPixelForValue(x / units.x.size);
      context.moveTo(pixel, scales.y.getPixelForValue(low / units.y.size));
      context.lineTo(pixel, scales.y.getPixelForValue(high / units.y.size));
    }
    context.stroke();
  }
}

/** With its unit where that is short, since its prefix may differ from the axis's. */
function barText(point, axis) {
  const amount = axis.unit.length === 1 ? valueText(axis, point.y, 3) : numberText(point.y, 3);
  return [amount, point.label].filter(Boolean).join(" · ");
}

/** Each bar's interval, and its value to the right of both. */
function drawBarEnds(chart, spec, units) {
  const pixel = (value) => chart.scales.x.getPixelForValue(value / units.y.size);
  for (const { series, index } of visibleSeries(chart, spec, "bars")) {
    chart.getDatasetMeta(index).data.forEach((bar, place) => {
      const point = pointAt(series, place);
      if (!point) return;
      if ("low" in point) drawWhisker(chart.ctx, pixel(point.low), pixel(point.high), bar.y);
      write(
        chart.ctx,
        barText(point, spec.y),
        pixel(Math.max(0, point.y, point.high ?? 0)) + 5,
        bar.y,
      );
    });
  }
}

/** Below its dot, or further down where that place is taken. */
function drawNames(chart, spec) {
  const taken = [];
  for (const { series, index } of visibleSeries(chart, spec, "named")) {
    chart.getDatasetMeta(index).data.forEach((dot, place) => {
      const name = shortened(series.points[place].label, 24);
      const half = chart.ctx.measureText(name).width / 2 + 3;
      const box = {
        x: Math.min(Math.max(dot.x, chart.chartArea.left + half), chart.width - half),
        y: dot.y + 15,
        half,
      };
      const collides = (other) =>
        Math.abs(other.x - box.x) < other.half + half && Math.abs(other.y - box.y) < 12;
      while (taken.some(collides)) box.y += 4;
      taken.push(box);
      chart.ctx.fillStyle = "#ffffffd0";
      chart.ctx.fillRect(box.x - half, box.y - 7, 2 * half, 14);
      write(chart.ctx, name, box.x, box.y, "center");
    });
  }
}

/** A plugin for Chart.js. */
function layersOf(spec, units) {
  const drawing =
    (...steps) =>
    (chart) => {
      chart.ctx.save();
      chart.ctx.font = `11px ${Chart.defaults.font.family}`;
      for (const step of steps) step(chart, spec, units);
      chart.ctx.restore();
    };
  return {
    id: "layers",
    beforeInit: ({ legend }) => {
      const fit = legend.fit.bind(legend);
      legend.fit = () => {
        fit();
        legend.height &&= legend.height + LEGEND_GAP;
      };
    },
    beforeDraw: drawing(drawShades),
    beforeDatasetsDraw: drawing(drawBands, drawMap, drawDotIntervals),
    afterDatasetsDraw: drawing(drawBarEnds, drawNames),
  };
}

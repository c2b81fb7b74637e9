// Units, ticks and the scales that Chart.js is given.

const INK = "#1b2430";
const MUTED = "#566170";
const GRID = "#1b243014";

const PREFIXES = [
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
  [1, ""],
  [1e-3, "m"],
  [1e-6, "µ"],
  [1e-9, "n"],
  [1e-12, "p"],
];
const LONG_TIMES = [
  [86400, "days"],
  [3600, "h"],
  [60, "min"],
];

/** The unit that suits the values, and its size in the axis's own unit. */
function unitFor(axis, values) {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value ?? 0)), 0);
  if (axis.categories.length > 0 || !["s", "J", "W"].includes(axis.unit)) {
    return { size: 1, name: axis.unit };
  }
  if (axis.unit === "s" && largest >= 1) {
    const [size, name] = LONG_TIMES.find(([length]) => largest >= 4 * length) ?? [1, "s"];
    return { size, name };
  }
  const [size, prefix] = PREFIXES.find(([step]) => largest >= step) ?? [1, ""];
  return { size, name: prefix + axis.unit };
}

function titleOf(axis, unit = axis.unit) {
  return unit ? `${axis.name} (${unit})` : axis.name;
}

function numberText(value, digits = 4) {
  const size = Math.abs(value);
  const text =
    size !== 0 && (size < 1e-4 || size >= 1e9)
      ? Number(value.toPrecision(digits)).toExponential()
      : value.toLocaleString("en-US", {
          maximumSignificantDigits: digits,
          useGrouping: size >= 1e4,
        });
  return text.replace(/^-/, "−");
}

/** A value with its unit, or the name of its category. */
function valueText(axis, value, digits = 4) {
  if (axis.categories.length > 0) return `${axis.categories[value]} ${axis.unit}`.trim();
  if (axis.unit === "%") return `${numberText(Math.round(10 * value) / 10 || 0)}%`;
  const unit = unitFor(axis, [value]);
  return `${numberText(value / unit.size, digits)} ${unit.name}`.trim();
}

function shortened(text, length) {
  const letters = [...text];
  return letters.length > length ? letters.slice(0, length - 1).join("") + "…" : text;
}

/** Powers of ten; and their doubles and fivefolds, if there are few of those. */
function logarithmicTicks(scale) {
  const [first, last] = [Math.log10(scale.min), Math.log10(scale.max)];
  const ticks = [];
  for (let power = Math.floor(first); power <= last; ++power) {
    for (const step of last - first > 2.5 ? [1] : [1, 2, 5])
      ticks.push({ value: step * 10 ** power });
  }
  const within = ticks.filter(({ value }) => value >= scale.min && value <= scale.max);
  if (within.length > 1) scale.ticks = within;
}

/** Categories stand at whole numbers, so that every look can use them. */
function categoryScale(axis) {
  return {
    min: -0.5,
    max: axis.categories.length - 0.5,
    afterBuildTicks: (scale) => {
      scale.ticks = axis.categories.map((_, value) => ({ value }));
    },
    ticks: {
      callback: (place) => shortened(axis.categories[place], 18),
      autoSkipPadding: 10,
      maxRotation: 0,
    },
    grid: { display: false },
  };
}

/** `values` are in `unit`. */
function scaleFor(axis, unit, values) {
  const scale = {
    type: axis.scale === "logarithmic" ? "logarithmic" : "linear",
    title: { display: true, text: shortened(titleOf(axis, unit.name), 48), color: MUTED },
    grid: { color: GRID, borderColor: "#8894a3", tickLength: 5 },
    ticks: {
      callback: (value) => numberText(value, 8),
      maxTicksLimit: 9,
      maxRotation: 0,
      includeBounds: false,
    },
  };
  if (axis.categories.length > 0) return { ...scale, ...categoryScale(axis) };
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  if (axis.scale === "logarithmic") {
    return { ...scale, min: least / 1.5, max: most * 1.5, afterBuildTicks: logarithmicTicks };
  }
  if (axis.scale === "timeline") {
    return { ...scale, min: least, max: most, ticks: { ...scale.ticks, maxTicksLimit: 11 } };
  }
  const margin = 0.06 * (most - least || Math.abs(most) || 1);
  if (axis.scale === "fromZero") {
    // Chart.js itself knows the values, but not their intervals.
    const suggestedMin = least < 0 ? least - margin : 0;
    return { ...scale, beginAtZero: true, suggestedMin, suggestedMax: most + margin };
  }
  const stopsAtZero = axis.unit !== "%" && least >= 0 && least < margin;
  return { ...scale, min: stopsAtZero ? 0 : least - margin, max: most + margin };
}

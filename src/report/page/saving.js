// Saves a chart's data and its picture.

/** A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(/[\u0000-\u001f]/g, " ").replace(/^(?=\s*[=+\-@'])/, "'");
  return text === "" ? "" : `"${text.replaceAll('"', '""')}"`;
}

/** A row for each point and each shaded span, in the units of the result files. */
function chartCsv(spec) {
  const on = (axis, value) => {
    const category = axis.categories[value];
    if (category === undefined) return value;
    return /^-?\d+(\.\d+)?$/.test(category) ? Number(category) : category;
  };
  const rows = spec.series.flatMap((series) =>
    series.points.map((p) => [
      series.name,
      on(spec.x, p.x),
      on(spec.y, p.y),
      p.low,
      p.high,
      p.value,
      p.label,
    ]),
  );
  for (const shade of spec.shades) {
    for (const span of shade.spans) rows.push([shade.name, span[0], ...Array(5), span[1], span[2]]);
  }
  const header = [
    "Series",
    titleOf(spec.x),
    titleOf(spec.y),
    "Interval low",
    "Interval high",
    titleOf(spec.value),
    "Label",
    titleOf({ name: "Until", unit: spec.x.unit }),
    "Share of the time",
  ];
  const columns = [...header.keys()].filter(
    (i) => i < 3 || rows.some((row) => row[i] !== undefined),
  );
  const line = (title, row) =>
    [title, ...columns.map((i) => row[i])].map(csvCell).join(",") + "\r\n";
  return line("Chart", header) + rows.map((row) => line(spec.title, row)).join("");
}

/** On white, under its title, which says if the figures are simulated. */
function chartPicture(chart, spec) {
  const ratio = chart.currentDevicePixelRatio;
  const [margin, heading] = [12, 26];
  const canvas = document.createElement("canvas");
  canvas.width = (chart.width + 2 * margin) * ratio;
  canvas.height = (chart.height + 2 * margin + heading) * ratio;
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(ratio, ratio);
  Object.assign(context, { fillStyle: INK, font: `600 15px ${Chart.defaults.font.family}` });
  context.fillText(spec.title, margin, margin + 14, chart.width);
  context.drawImage(chart.canvas, margin, margin + heading, chart.width, chart.height);
  return canvas.toDataURL("image/png");
}

function savingButtons(chart, spec) {
  const stem = spec.title
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  const button = (textContent, ending, address) => {
    const onclick = () =>
      Object.assign(document.createElement("a"), {
        download: stem + ending,
        href: address(),
      }).click();
    return Object.assign(document.createElement("button"), { textContent, onclick });
  };
  // The byte order mark tells a spreadsheet that this is UTF-8.
  const csv = () => URL.createObjectURL(new Blob(["\ufeff", chartCsv(spec)], { type: "text/csv" }));
  const buttons = Object.assign(document.createElement("span"), { className: "saving" });
  buttons.append(
    button("Save data", ".csv", csv),
    button("Save picture", ".png", () => chartPicture(chart, spec)),
  );
  return buttons;
}

#include <algorithm>

#include "commands/shared/sweep_charts.hpp"

namespace perwatt::report {
namespace {

Axis map_axis(const Sweep& sweep, const std::string& knob) {
  Axis axis{knob, knob_unit(knob)};
  for (const Field& value : values_of(sweep, knob)) axis.place_of(value.as_written());
  return axis;
}

}  // namespace

Chart sweep_map(const Sweep& sweep, const std::string& across, const std::string& up) {
  const auto quantity = sweep.maps_energy ? &Sample::energy : &Sample::time;
  const std::string name = sweep.maps_energy ? "Energy" : "Time";
  Chart chart{.title = name + " over " + across + " and " + up,
              .x = map_axis(sweep, across),
              .y = map_axis(sweep, up),
              .value = {name + " against the baseline", "%"}};
  const auto layer = [&](std::string title, Look look, const std::vector<Sample>& samples) {
    Series series{std::move(title), look, -2};
    for (const Sample& sample : samples) {
      const Field x = sample.setting.optional(across), y = sample.setting.optional(up);
      const Number value =
          sweep.energy.unit == "%"
              ? sample.*quantity
              : percent_points(quotient(sample.*quantity, sweep.baseline.*quantity));
      if (x.is_null() || y.is_null() || !value || sample.is_by_region ||
          !is_on_slice(sweep, sample, {across, up}))
        continue;
      series.points.push_back({.x = chart.x.place_of(x.as_written()),
                               .y = chart.y.place_of(y.as_written()),
                               .label = setting_text(sample.setting),
                               .value = value});
    }
    chart.series.push_back(std::move(series));
  };
  const bool has_model = !sweep.predictions.empty();
  auto cells = has_model ? sweep.predictions : sweep.runs;
  layer(has_model ? "Model" : sweep.run_name, Look::cells, cells);
  std::erase_if(cells,
                [&](const Sample& s) { return !sweep.time_limit || s.time <= sweep.time_limit; });
  layer("Too slow", Look::hatch, cells);
  if (has_model) layer(sweep.run_name, Look::dots, sweep.runs);
  layer("Baseline", Look::baseline, {sweep.baseline});
  if (sweep.choice) layer("Choice", Look::choice, {*sweep.choice});
  chart.caption = listed({has_model ? "The colours are the model's." : "",
                          around("With ", held_knobs(sweep, {across, up}), ".")},
                         " ");
  return chart;
}

}  // namespace perwatt::report

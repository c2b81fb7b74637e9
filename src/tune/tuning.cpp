#include "tune/tuning.hpp"

#include <array>
#include <utility>

#include "perwatt/errors.hpp"
#include "results/document.hpp"

namespace perwatt {
namespace {

constexpr std::array<std::string_view, 5> outcome_names{"unfinished", "no_gain", "unconfirmed_gain",
                                                        "confirmed_gain", "inconclusive"};

}  // namespace

std::string outcome_name(Outcome outcome) {
  return std::string{outcome_names[static_cast<int>(outcome)]};
}

Outcome outcome_named(const std::string& name) {
  const auto found = std::ranges::find(outcome_names, name);
  return found == outcome_names.end() ? Outcome::unfinished
                                      : static_cast<Outcome>(found - outcome_names.begin());
}

Tuning read_tuning(const Path& file, const std::vector<Setting>& settings) {
  Tuning tuning;
  read_result(file, "a result of tune", [&](const Json& result) {
    result.get_to(tuning);
    tuning.sysroot = machine_of(result).sysroot;
    std::vector<Trial> stored = std::exchange(tuning.trials, {});
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const auto same =
          std::ranges::find(settings, result.at("trials").at(i).at("label").get<std::string>(),
                            [](const Setting& setting) { return describe(setting); });
      if (same == settings.end()) continue;
      if (!stored[i].failure && !(stored[i].time > Seconds{}))
        throw InputError("a trial took no time");
      tuning.trials.emplace_back(std::move(stored[i])).setting = *same;
    }
  });
  return tuning;
}

}  // namespace perwatt

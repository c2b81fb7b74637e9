#include "core/suggestion.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace perwatt {
namespace {

/// The Damerau-Levenshtein distance, in its optimal string alignment form.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] = i == 0 || j == 0
                       ? i + j
                       : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

std::string without_marks(std::string_view word) {
  std::string letters = lower_case(word);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return letters;
}

}  // namespace

std::string did_you_mean(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t max_edits = 2;
  const std::string typed = without_marks(word);
  std::map<std::size_t, std::vector<std::string>> near;
  for (const std::string& candidate : known) {
    const std::string meant = without_marks(candidate);
    const std::size_t edits = edit_distance(typed, meant);
    if (edits <= std::min(max_edits, typed.size() / 3)) {
      near[edits].push_back(candidate);
    } else if (typed.size() > 2 && (meant.starts_with(typed) || meant.ends_with(typed))) {
      near[max_edits + 1].push_back(candidate);
    }
  }
  return near.empty() ? "" : " Did you mean " + join(near.begin()->second, " or ") + "?";
}

}  // namespace perwatt

#include "report/report.hpp"

#include <fmt/format.h>

#include <list>
#include <map>

#include "core/registry.hpp"
#include "report/words.hpp"
#include "results/document.hpp"

namespace perwatt::report {
namespace {

bool has_stand_ins(const Source& source) { return source["machine"]["simulated"].flag(); }

/// Names the results by their hosts, or else by as much of the files' names as tells them apart.
void name_apart(Sources& sources) {
  using Namer = std::string (*)(const Source&);
  constexpr Namer namers[] = {[](const Source& s) { return s.host(); },
                              [](const Source& s) { return Path{s.file}.stem().string(); },
                              [](const Source& s) { return s.file; }};

  const bool is_mixed = !std::ranges::all_of(sources, has_stand_ins);
  for (const Namer namer : namers) {
    std::vector<std::string> names;
    for (Source& source : sources) {
      add_once(names, namer(source));
      source.name = namer(source) + (is_mixed && has_stand_ins(source) ? " (simulated)" : "");
    }
    if (names.size() == sources.size()) return;
  }
}

/// A section that names a basis of its own does not rest on this machine's sensors.
void mark_stand_ins(Section& section) {
  const auto count = std::ranges::count_if(section.sources, has_stand_ins);
  if (count == 0 || !section.bases.empty()) return;
  section.bases.push_back({count == std::ssize(section.sources) ? "simulated" : "partly simulated",
                           stand_ins_explanation});
}

const Reporter& reporter_for(const Source& source) {
  const Field command = source["command"];
  const Reporter* reporter = Registration<Reporter>::find(command.text());
  if (reporter == nullptr)
    command.refuse(
        fmt::format("is '{}', which this perwatt does not know", printable(command.text())));
  return *reporter;
}

/// Commands of equal weight keep the order of their files.
std::vector<Section> sections_of(Sources& all) {
  std::vector<const Reporter*> reporters;
  std::map<const Reporter*, Sources> results;
  for (Source& source : all) {
    const Reporter* reporter = &reporter_for(source);
    if (reporter->describes_nodes) {
      for (const Field& node : source["nodes"].items())
        source.machines.push_back(node["name"].text());
    } else {
      source.machines = {source.host()};
    }
    if (!results.contains(reporter)) reporters.push_back(reporter);
    results[reporter].push_back(source);
  }
  std::ranges::stable_sort(reporters, {}, &Reporter::weight);
  std::vector<Section> sections;
  for (const Reporter* reporter : reporters) {
    name_apart(results[reporter]);
    std::ranges::move(reporter->describe(results[reporter]), std::back_inserter(sections));
  }
  std::ranges::for_each(sections, mark_stand_ins);
  return sections;
}

Report report_of(Sources all) {
  const std::vector<Section> sections = sections_of(all);
  const Section& lead = sections.front();
  return {capitalised(around("", basis_words(lead), ": ")) + lead.conclusion,
          page_html(sections, all)};
}

}  // namespace

std::string basis_words(const Section& section) {
  std::vector<std::string> words;
  for (const Basis& basis : section.bases) add_once(words, basis.word);
  return listed(words);
}

Section section_of(const Json& result) {
  static const std::string label = "The result";
  Sources sources{{"", Field{result, label}}};
  return sections_of(sources).front();
}

Report report_of_files(const std::vector<std::string>& files) {
  std::list<Json> results;
  Sources sources;
  for (const std::string& file : files) {
    if (std::ranges::count(sources, file, &Source::file) > 0) continue;
    read_result(file, "a result of perwatt",
                [&](Json& result) { results.push_back(std::move(result)); });
    sources.push_back({file, Field{results.back(), file}});
  }
  return report_of(sources);
}

Report report_of_text(const std::string& result, const std::string& file) {
  const Json parsed = Json::parse(result);
  const std::string label = file.empty() ? "The result" : file;
  return report_of({{file, Field{parsed, label}}});
}

}  // namespace perwatt::report

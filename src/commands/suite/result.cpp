#include "commands/suite/result.hpp"

#include "results/node_warnings.hpp"

namespace perwatt {

void to_json(Json& json, const Suite& suite) {
  json = {
      {"conclusion", suite.conclusion}, {"finished", suite.is_finished}, {"scale", suite.scale}};
  for (const char* list : {"warnings", "nodes", "devices", "results"}) json[list] = Json::array();
  NodeWarnings warnings;
  for (const SuiteNode& node : suite.nodes) {
    Json own = node;
    for (const char* list : {"devices", "results"})
      json[list].insert(json[list].end(), own[list].begin(), own[list].end());
    for (const char* list : {"warnings", "devices", "results"}) own.erase(list);
    json["nodes"].push_back(own);
    for (const std::string& warning : node.warnings) warnings.add(node.name, warning);
  }
  json["warnings"] = warnings.sentences(suite.nodes.size());
  if (suite.search) json.update(Json(*suite.search));
}

}  // namespace perwatt

#include "results/json.hpp"

#include <cmath>

namespace perwatt {

void to_json(Json& json, const Interval& interval) { json = {interval.low, interval.high}; }

void to_json(Json& json, const Unavailable& why) {
  json = {{"reason", why.reason}, {"remedy", why.remedy}};
}

void from_json(const Json& json, Unavailable& why) { why = {json.at("reason"), json.at("remedy")}; }

void to_json(Json& json, const Setting& setting) {
  json = Json::object();
  for (const Choice& choice : setting) {
    if (choice.text.empty()) continue;
    if (!choice.number) {
      json[choice.name] = choice.text;
    } else if (*choice.number == std::trunc(*choice.number) && std::abs(*choice.number) < 0x1p53) {
      json[choice.name] = static_cast<std::int64_t>(*choice.number);
    } else {
      json[choice.name] = *choice.number;
    }
  }
}

void from_json(const Json& json, Setting& setting) {
  for (const auto& [name, value] : json.items()) {
    setting.push_back(value.is_number() ? Choice{name, value.dump(), value.get<double>()}
                                        : Choice{name, value});
  }
}

void to_json(Json& json, const RegionSpan& span) { json = {span.start, span.end, span.share}; }

void from_json(const Json& json, RegionSpan& span) {
  span = {json.at(0).get<Seconds>(), json.at(1).get<Seconds>(), json.at(2)};
}

void to_json(Json& json, const std::vector<RegionSpans>& regions) {
  json = Json::object();
  for (const RegionSpans& region : regions) json[region.name] = region.spans;
}

void from_json(const Json& json, std::vector<RegionSpans>& regions) {
  for (const auto& [name, spans] : json.items())
    regions.push_back({name, spans.get<std::vector<RegionSpan>>()});
}

void to_json(Json& json, const std::vector<PowerPoint>& points) {
  for (const PowerPoint& point : points) {
    json["time_s"].push_back(point.time);
    json["power_w"].push_back(point.power);
  }
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace perwatt

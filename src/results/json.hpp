// Results as JSON. A type that is stored lists its keys once, in a member function that serves
// both for writing and for reading:
//
//   void fields(auto& field) {
//     field("time_s", time);
//     field.added("voltage_v", voltage);
//     field.derived("power_w", energy / time);
//   }
//
// A unit is written as its number, and an empty optional or text as null.
#pragma once

#include <nlohmann/json.hpp>

#include "core/statistics.hpp"
#include "results/measurement.hpp"
#include "results/setting.hpp"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  template <class Json>
  static void to_json(Json& json, const std::optional<Value>& value) {
    json = value ? Json(*value) : Json{};
  }
  template <class Json>
  static void from_json(const Json& json, std::optional<Value>& value) {
    value = json.is_null() ? std::nullopt : std::optional{json.template get<Value>()};
  }
};

namespace perwatt {

using Json = nlohmann::ordered_json;

inline Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json(text); }
inline std::string text_of(const Json& text) {
  return text.is_null() ? "" : text.get<std::string>();
}

/// Writes each field that a type lists. FieldReader says what the kinds of field mean.
class FieldWriter {
 public:
  explicit FieldWriter(Json& object) : object_(object = Json::object()) {}

  template <class Value>
  void operator()(const char* key, const Value& value, const auto&... /*store*/) {
    if constexpr (std::is_same_v<Value, std::string>) {
      object_[key] = text_or_null(value);
    } else {
      object_[key] = value;
    }
  }
  void added(const char* key, const auto& value, const auto&... /*store*/) { (*this)(key, value); }
  void derived(const char* key, const auto& value) { (*this)(key, value); }
  void group(const char* key, const auto& list_fields) {
    FieldWriter inner{object_[key]};
    list_fields(inner);
  }

 private:
  Json& object_;
};

/// Reads each field that a type lists. A key that is missing or of another type throws
/// Json::exception.
class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {}

  void operator()(const char* key, auto& value) const { object_.at(key).get_to(value); }
  void operator()(const char* key, std::string& text) const { text = text_of(object_.at(key)); }
  /// A field whose stored form differs from its member's. `store` gets a value of that form.
  template <class Stored>
  void operator()(const char* key, const Stored& /*written*/, const auto& store) const {
    Stored value{};
    (*this)(key, value);
    store(value);
  }
  /// A field that the files of an earlier release lack. The member then keeps its default.
  void added(const char* key, auto&&... field) const {
    if (object_.contains(key)) (*this)(key, field...);
  }
  /// A field that is written for the user, and never read back.
  void derived(const char* /*key*/, const auto& /*value*/) const {}
  /// Fields that stand in an object of their own.
  void group(const char* key, const auto& list_fields) const {
    FieldReader inner{object_.at(key)};
    list_fields(inner);
  }

 private:
  const Json& object_;
};

template <class Dimension>
void to_json(Json& json, Quantity<Dimension> quantity) {
  json = quantity.value;
}
template <class Dimension>
void from_json(const Json& json, Quantity<Dimension>& quantity) {
  json.get_to(quantity.value);
}

// These types are stored in another shape than a list of fields.

/// An interval is the list of its two ends.
void to_json(Json& json, const Interval& interval);
void to_json(Json& json, const Unavailable& why);
void from_json(const Json& json, Unavailable& why);
/// A setting maps each name to its number, or else to its text.
void to_json(Json& json, const Setting& setting);
void from_json(const Json& json, Setting& setting);
/// A span is the list of its start, its end and its share.
void to_json(Json& json, const RegionSpan& span);
void from_json(const Json& json, RegionSpan& span);
/// Each region's name maps to its spans.
void to_json(Json& json, const std::vector<RegionSpans>& regions);
void from_json(const Json& json, std::vector<RegionSpans>& regions);
/// Points are a list of times and a list of powers, or null if there are none.
void to_json(Json& json, const std::vector<PowerPoint>& points);

/// Bytes that are not UTF-8 are replaced. With an `indent` of -1 the text is one line.
[[nodiscard]] std::string json_text(const Json& json, int indent = -1);

}  // namespace perwatt

template <class Record>
struct nlohmann::adl_serializer<
    Record, std::void_t<decltype(&Record::template fields<perwatt::FieldWriter>)>> {
  static void to_json(perwatt::Json& json, const Record& record) {
    perwatt::FieldWriter writer{json};
    const_cast<Record&>(record).fields(writer);  // The writer changes no member.
  }
  static void from_json(const perwatt::Json& json, Record& record) {
    perwatt::FieldReader reader{json};
    record.fields(reader);
  }
};

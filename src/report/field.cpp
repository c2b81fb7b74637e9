#include "report/field.hpp"

#include <fmt/format.h>

#include "perwatt/errors.hpp"
#include "results/json.hpp"

namespace perwatt::report {

Field Field::child(const Json& value, const std::string& step) const {
  Field field{value, *file_};
  field.path_ = path_ + (path_.empty() || step.starts_with('[') ? "" : ".") + step;
  return field;
}

void Field::refuse(const std::string& fault) const {
  throw InputError(fmt::format("{} cannot be read as a result of perwatt: {} {}.", *file_,
                               printable(path_), fault));
}

Field Field::operator[](const std::string& key) const {
  Field field = optional(key);
  if (!value_->contains(key)) field.refuse("is missing");
  return field;
}

Field Field::optional(const std::string& key) const {
  static const Json null;
  if (!value_->is_object() && !is_null()) refuse("is not an object");
  return child(value_->contains(key) ? value_->at(key) : null, key);
}

bool Field::is_null() const { return value_->is_null(); }
bool Field::is_number() const { return value_->is_number(); }

bool Field::flag() const {
  if (!value_->is_boolean() && !is_null()) refuse("is neither true nor false");
  return *value_ == true;
}

double Field::number() const {
  if (!is_number()) refuse("is not a number");
  return value_->get<double>();
}

Number Field::maybe() const { return is_null() ? Number{} : number(); }

std::string Field::text() const {
  if (!value_->is_string() && !is_null()) refuse("is not text");
  return text_of(*value_);
}

std::string Field::as_written() const { return is_number() ? fmt::format("{}", number()) : text(); }

const Json& Field::list() const {
  if (!value_->is_array() && !is_null()) refuse("is not a list");
  return *value_;
}

std::size_t Field::size() const { return list().size(); }

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  for (const Json& item : list()) fields.push_back(child(item, fmt::format("[{}]", fields.size())));
  return fields;
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> all;
  for (const Field& item : items()) all.push_back(item.as_written());
  return all;
}

std::vector<double> Field::numbers() const {
  std::vector<double> all;
  for (const Number& item : maybes(list().size())) {
    if (!item) refuse("holds a null");
    all.push_back(*item);
  }
  return all;
}

std::vector<Number> Field::maybes(std::size_t length) const {
  if (list().size() != length) refuse(fmt::format("has {} values, not {}", list().size(), length));
  std::vector<Number> all;
  for (const Json& item : list()) {
    if (!item.is_number() && !item.is_null()) refuse("holds more than numbers");
    all.push_back(item.get<Number>());
  }
  return all;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!value_->is_object() && !is_null()) refuse("is not an object");
  std::vector<std::pair<std::string, Field>> all;
  for (const auto& [key, value] : value_->items()) all.emplace_back(key, child(value, key));
  return all;
}

}  // namespace perwatt::report

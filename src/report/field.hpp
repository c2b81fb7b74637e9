#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace perwatt::report {

/// Absent if it was not measured.
using Number = std::optional<double>;

/// A view of one value in a result. Asking for what it does not hold throws InputError, with the
/// file and the key. Null counts as an absent number, an empty text or list, and false.
class Field {
 public:
  /// Both must outlive the field, and every field that is taken from it.
  Field(const nlohmann::ordered_json& value, const std::string& file)
      : value_(&value), file_(&file) {}

  [[nodiscard]] Field operator[](const std::string& key) const;
  /// Null if there is no such key, as in a file from before it was added.
  [[nodiscard]] Field optional(const std::string& key) const;

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_number() const;
  /// The number of items in a list.
  [[nodiscard]] std::size_t size() const;

  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] Number maybe() const;
  /// A field can be given wherever a number that may be absent is expected.
  operator Number() const { return maybe(); }
  [[nodiscard]] std::string text() const;
  /// A text, or a number with all of its digits.
  [[nodiscard]] std::string as_written() const;

  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<double> numbers() const;
  /// A list that must have this length.
  [[nodiscard]] std::vector<Number> maybes(std::size_t length) const;
  [[nodiscard]] std::vector<std::pair<std::string, Field>> members() const;

  /// `fault` goes on from the key, as in "is empty".
  [[noreturn]] void refuse(const std::string& fault) const;

 private:
  [[nodiscard]] Field child(const nlohmann::ordered_json& value, const std::string& step) const;
  [[nodiscard]] const nlohmann::ordered_json& list() const;

  const nlohmann::ordered_json* value_;
  const std::string* file_;
  std::string path_;
};

}  // namespace perwatt::report

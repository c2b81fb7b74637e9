#pragma once

#include <string>
#include <string_view>

#include "report/section.hpp"

namespace perwatt::report {

/// HTML in which all text has been escaped: plain text has no other way in.
class Markup {
 public:
  Markup() = default;
  Markup(const std::string& text);
  Markup(const char* text) : Markup(std::string{text}) {}

  /// `opening` is a tag's name and attributes, and must hold nothing from a result.
  static Markup element(std::string_view opening, const Markup& content);
  /// JSON for the page's script.
  static Markup data(const std::string& json);

  Markup& operator+=(const Markup& more);
  friend Markup operator+(Markup first, const Markup& second) { return std::move(first += second); }

  [[nodiscard]] const std::string& html() const { return html_; }

 private:
  std::string html_;
};

/// An element, or nothing if it would be empty.
[[nodiscard]] Markup tag(std::string_view opening, const Markup& content);

[[nodiscard]] Markup table_markup(const Table& table);
/// The list of the figures, and then that of the other facts.
[[nodiscard]] Markup facts_markup(const std::vector<Fact>& facts);

}  // namespace perwatt::report

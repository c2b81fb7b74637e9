#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.hpp"

namespace perwatt::memsim {

/// The keys of an INI file, in any case and whatever their sections. Every fault is an InputError
/// that names the key, and its line if it has one.
class IniFile {
 public:
  /// `source` names the file or preset in messages.
  explicit IniFile(std::string source) : source_(std::move(source)) {}
  /// Adds a file's keys.
  void read(const Path& file);

  /// Sets a key from "KEY=VALUE", replacing any earlier value.
  void assign(std::string_view assignment);

  // These three leave a key alone that has a value.
  /// Lets the key stand for `other`, whose name messages then give.
  void alias(const std::string& key, const std::string& other);
  /// Sets a value that follows from other keys.
  void derive(const std::string& key, const std::string& value);
  /// Sets a default, which `assumptions` lists once it is used.
  void assume(const std::string& key, const std::string& value);
  /// The defaults that were used, each as KEY=VALUE.
  [[nodiscard]] std::vector<std::string> assumptions() const;

  /// An empty value counts as none.
  [[nodiscard]] bool has(std::string_view key) const;
  /// The value in lower case.
  [[nodiscard]] std::string word(std::string_view key) const;
  /// The position of the key's value among `words`. If the key is absent, the first is taken.
  [[nodiscard]] int choice(std::string_view key, const std::vector<std::string>& words) const;
  [[nodiscard]] bool flag(std::string_view key, bool if_absent) const;
  [[nodiscard]] double number(std::string_view key, double least, double most) const;
  [[nodiscard]] int integer(std::string_view key, int least, int most) const;
  [[nodiscard]] int power_of_two(std::string_view key, int least, int most) const;

  /// Unless `holds`, refuses the key's value, saying that it must `requirement`.
  void require(bool holds, std::string_view key, std::string_view requirement) const;
  /// Whether the key's value has been asked for.
  [[nodiscard]] bool is_used(std::string_view key) const;

 private:
  struct Entry {
    /// The key is kept as it was spelled, for messages.
    std::string key;
    std::string value;
    Path file;
    /// This is 0 if the value is not from a file.
    long line = 0;
    bool is_assumed = false;
    mutable bool is_used = false;
  };

  void add_line(std::string_view line, const Path& file, long number);
  [[nodiscard]] const Entry& entry(std::string_view key) const;

  std::string source_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::string> aliases_;
};

}  // namespace perwatt::memsim

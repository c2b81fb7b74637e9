#pragma once

#include "report/measurement_parts.hpp"
#include "report/section.hpp"

// What the sections of workloads share.
namespace perwatt::report {

/// One of the `results[]` of a file.
struct Entry {
  Source source;
  Field field;

  [[nodiscard]] Field operator[](const std::string& key) const { return field[key]; }
  [[nodiscard]] Field optional(const std::string& key) const { return field.optional(key); }
  /// The number at `key`, or none for a wrong answer.
  [[nodiscard]] Number score(const std::string& key) const;
  /// Puts the name of the file before `name`, if there are several files.
  [[nodiscard]] std::string label(const std::string& name) const;
  /// Such as "cuda (node7)".
  [[nodiscard]] std::string place() const;
};

using Entries = std::vector<Entry>;

[[nodiscard]] Entries entries_of(const Sources& sources, const char* key = "results");

/// The one with the highest score; null if none has one.
[[nodiscard]] const Entry* best_of(const Entries& entries, const std::string& key);

/// A table with the columns that every workload has, after the `own`.
[[nodiscard]] Table workload_table(std::string title, Row own, const std::string& alignment);
/// Adds nothing for an entry that never ran; `conclude` lists those.
void add_row(const Entry& entry, Row own, Table& table);

/// Such as "150.0 Gflop/s and 1.200 Gflop/s per watt".
[[nodiscard]] std::string rates_text(const Entry& entry);

/// Ends the sentence `success` with the count of wrong answers, if any; if it is empty, there
/// were no others. Adds the entries' warnings and coverage, and a table of those that never ran.
void conclude(const Entries& entries, const std::string& success, Section& section);

/// Such as "1.2e-07, PASSED". `error` has the figure and its measure.
[[nodiscard]] std::string check_text(const Entry& entry, const std::string& error);
/// The device, and the number of ranks if there are several.
[[nodiscard]] Fact device_fact(const Entry& entry);
/// Adds the time, the rate, the energy and the efficiency of one entry.
void add_score(const Entry& entry, const std::string& rate_remark, Section& section);

/// Adds the trace and the nodes of one entry.
void add_details(const Entry& entry, const std::string& subject, Section& section);

}  // namespace perwatt::report

#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/audit/image_facts.h"
#include "fovea/data/study/findings.h"
#include "fovea/data/study/split/split.h"
#include "fovea/io/table/table.h"

namespace fovea {

/// The role of a case's main image, by which duplicates and unusual input are recognised.
inline constexpr const char* kMainImage = "image";

/// Where an image is: a file, one row of a file, or memory.
struct ImageSource {
  Path path;
  std::optional<std::int64_t> row;
  std::shared_ptr<const Image> held;
  /// Filled when the study decodes it.
  ImageFacts facts;
};

/// A table's row about a case.
struct CaseRow {
  std::shared_ptr<const Table> table;
  std::size_t index = 0;

  const TableRow& row() const { return table->rows[index]; }
};

enum class CaseUse : std::uint8_t {
  any,
  /// It cannot be scored, so its group is never split off.
  training,
  /// It has no label and is in no subset, but a model may read it beside others of its `whole`.
  context,
};

/// One sample of a study: what is assigned a subset, predicted and scored.
struct Case {
  // A reader lists these.

  /// What split.csv calls it: the table's cell, or the path below DATA.
  std::string name;
  bool is_named_by_cell = false;
  /// "train.csv:41", if a table or a list named it.
  std::string origin;
  /// By role. The study decodes and audits each.
  std::map<std::string, ImageSource> images;
  /// Where the data's own folders or lists put it.
  std::optional<Subset> subset;
  /// They give the columns for groups, exclusions and the split.
  std::vector<CaseRow> rows;
  /// The scene, scan or condition that it is a part of. Cases of one whole stay together.
  std::string whole;
  /// Where the reader knows a patient that neither `rows` nor a DICOM header shows. The study
  /// replaces it with the patient that it takes; empty without one.
  std::string patient;
  /// Why it cannot be used. That is reported only if the case is not left out anyway.
  std::optional<Finding> fault;
  CaseUse use = CaseUse::any;
  /// Whether a model that this work builds on was trained on it.
  bool was_trained_on = false;
  /// The task's own.
  std::any detail;

  // A reader sets these at the latest in read_labels().

  /// The label in words, on which duplicates should agree. `--exclude class=` compares it.
  std::string label;
  /// Indices into the study's classes, once for each label or object. They stratify the split.
  std::vector<std::int64_t> classes;
  /// Of whatever else decides what is learnt from it, so that a change is noticed.
  std::uint64_t label_checksum = 0;
  /// Equal for exact copies; 0 for a blank one. Unless set, the study takes the main image's.
  std::optional<std::uint64_t> content;
  /// The same, but equal for mirrored and turned copies too; 0 where it is not known.
  std::uint64_t turned_content = 0;
  /// Of content that it shares with its `whole`, which a model remembers too; or 0.
  std::uint64_t whole_content = 0;
  /// Pairs it with predictions that carry a checksum; or 0.
  std::uint64_t input_checksum = 0;

  // The study sets these.

  /// Shared by the cases of one patient or whole, and by duplicates.
  std::int64_t group = 0;
  /// Left out of a stored split, as a relative is scored.
  bool is_leak = false;
  /// Its place in the cache.
  std::int64_t serial = 0;

  const Path& file(const std::string& role = kMainImage) const { return images.at(role).path; }
  const ImageFacts& facts(const std::string& role = kMainImage) const {
    return images.at(role).facts;
  }
  template <typename Detail>
  const Detail& as() const {
    return std::any_cast<const Detail&>(detail);
  }
  template <typename Detail>
  Detail& as() {
    return std::any_cast<Detail&>(detail);
  }

  bool is_held_out() const { return subset.value_or(Subset::train) != Subset::train; }
  /// Its patient, or else its whole.
  const std::string& owner() const { return patient.empty() ? whole : patient; }

  /// What a run's record of its data calls it. That has a cell's accents composed.
  std::string fingerprint_name() const;
  /// The start of a message: its file, or else its origin or name.
  std::string place() const;
  /// The cell of the first of `rows` that has such a column.
  std::optional<std::string> cell(std::string_view column) const;
};

using Cases = std::vector<Case>;
/// Positions among a study's cases.
using Indices = std::vector<std::int64_t>;

/// Case::cell() for many cases.
class ColumnCells {
 public:
  explicit ColumnCells(std::string column) : column_(std::move(column)) {}

  std::optional<std::string> operator()(const Case& listed);
  /// "train.csv:41", of the last cell that was found.
  std::string origin() const;
  /// Table::number() of that cell, and Table::is_numeric() of its column.
  std::optional<double> number() const;
  bool is_numeric();

 private:
  std::string column_;
  std::map<const Table*, std::optional<std::size_t>> places_;
  std::map<const Table*, bool> numeric_;
  const CaseRow* last_origin_ = nullptr;
};

std::vector<const Table*> tables_of(const Cases& cases);
/// Forgives what Table::find_column() does.
bool is_among_columns(const std::vector<std::string>& columns, std::string_view name);

/// What a reader finds without decoding an image.
struct Listing {
  Cases cases;
  /// About no one case.
  Findings findings;
  /// The table's columns that the task reads. No other rule takes them for ids or patients.
  std::vector<std::string> used_columns;
  /// Those of them that hold labels. Only exclusions by these are kept in a model.
  std::vector<std::string> label_columns;
  /// Whether the cases' subsets only stand in for a split, and so yield to the user's.
  bool subsets_yield = false;
};

/// Starts the names of the cases that come from `--val`.
inline constexpr std::string_view kValidationMark = "val:";

inline std::string without_validation_mark(const std::string& name) {
  return name.substr(name.starts_with(kValidationMark) ? kValidationMark.size() : 0);
}

}  // namespace fovea

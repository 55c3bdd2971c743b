#pragma once

#include <memory>

#include "fovea/tasks/classify/labels/label_layout.h"

namespace fovea::classify {

/// A folder per class, or train/, val/ and test/ folders of those.
Catalog folder_catalog(const Path& folder, const CatalogOptions& options);

Catalog table_catalog(const std::shared_ptr<const Table>& table, const LabelLayout& layout,
                      const CatalogOptions& options);

/// Reads feature columns as Record::features holds them.
class FeatureCells {
 public:
  FeatureCells(const Table& table, std::vector<std::size_t> columns);

  /// Throws for text in a column of measurements, which would else turn into categories unseen.
  std::vector<std::string> operator()(const TableRow& row) const;

 private:
  const Table& table_;
  std::vector<std::size_t> columns_;
  std::vector<bool> numeric_;
};

/// Grades such as 3, 4a and 4b are categories. Ages with a stray "5o" among them are not.
bool holds_measurements(const Table& table, std::size_t column);

}  // namespace fovea::classify

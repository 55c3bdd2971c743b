// What a result holds beside its scores, as facts and tables. A task's keys go by their shape.
#pragma once

#include <string>
#include <vector>

#include "fovea/report/material.h"
#include "fovea/report/scores/declared_metrics.h"

namespace fovea {

struct ResultFact {
  std::string key;
  std::string label;
  std::string text;
};

struct ResultTable {
  std::string key;
  /// Without `columns`, each row is a name and a value.
  TextTable table;
};

struct ResultDetails {
  /// Single values, and short lists of them.
  std::vector<ResultFact> facts;
  /// Figures per class or fold, matrices, and long lists of named values.
  std::vector<ResultTable> tables;
};

/// Leaves out the findings, what score_sets() gives, and what is null or empty.
ResultDetails result_details(const Json& result, const DeclaredMetrics& declared);

/// The names that a result gives to `count` things, such as the rows of a matrix; else numbers.
std::vector<std::string> names_in_result(const Json& result, std::size_t count);

}  // namespace fovea

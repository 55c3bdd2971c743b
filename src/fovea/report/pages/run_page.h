#pragma once

#include <string>
#include <vector>

#include "fovea/report/pages/page.h"
#include "fovea/report/run_record.h"

namespace fovea {

struct FinishedPage {
  std::string html;
  std::vector<PlotFile> plots;
  std::vector<TextTable> tables;
};

FinishedPage run_page(const RunRecord& run);

/// For `eval --out`, whose record has a result, material and settings, and no training.
FinishedPage evaluation_page(const RunRecord& scored);

/// Scores side by side, curves laid over one another, and the settings that differ.
FinishedPage comparison_page(const std::vector<RunRecord>& runs);

/// Lengthens the runs' names by the folders above them, until they differ.
void name_runs_apart(std::vector<RunRecord>& runs);

}  // namespace fovea

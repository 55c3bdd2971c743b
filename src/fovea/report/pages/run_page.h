#pragma once

#include <string>
#include <vector>

#include "fovea/report/pages/page.h"
#include "fovea/report/run_record.h"

namespace fovea {

struct FinishedPage {
  std::string html;
  std::vector<PlotFile> plots;
};

FinishedPage run_page(const RunRecord& run);

/// Scores side by side, curves laid over one another, and the settings that differ.
FinishedPage comparison_page(const std::vector<RunRecord>& runs);

/// Lengthens the runs' names by the folders above them, until they differ.
void name_runs_apart(std::vector<RunRecord>& runs);

}  // namespace fovea

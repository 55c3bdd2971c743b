#pragma once

#include <optional>

#include "fovea/report/pages/run_page.h"

namespace fovea {

inline Path report_path(const Path& run) { return run / "report.html"; }

/// Brings a run's report.html, plots/, tables/ and tensorboard/ up to date, and gives what it read.
/// Processes that do so at once take turns.
RunRecord update_report(const Path& run, const std::optional<RunNews>& news = std::nullopt);

/// Writes only the files that would change.
void write_page(const FinishedPage& page, const Path& file, const Path& plots_folder);
/// Into tables/ of `folder`, as CSV and as LaTeX.
void write_tables(const FinishedPage& page, const Path& folder);

}  // namespace fovea

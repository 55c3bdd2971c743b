#include "fovea/workflow/job.h"

namespace fovea {

void declare_resamples_option(OptionSet& options, ScoringOptions& scoring) {
  options.heading("Scores");
  options.add("resamples", scoring.resamples, "Bootstrap draws behind each interval").range(0, 1e6);
}

void declare_options(OptionSet& options, ScoringOptions& scoring) {
  declare_resamples_option(options, scoring);
  options
      .add("by", scoring.by,
           "Also score each subgroup of this column; Age=50,60 cuts numbers at those points")
      .placeholder("COLUMN[=CUTS]");
}

}  // namespace fovea

#include "fovea/workflow/job.h"

namespace fovea {

void declare_resamples_option(OptionSet& options, int& resamples) {
  options.heading("Scores");
  options.add("resamples", resamples, "Bootstrap draws behind each interval").range(0, 1e6);
}

}  // namespace fovea

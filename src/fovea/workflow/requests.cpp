#include "fovea/workflow/requests.h"

namespace fovea {

void declare_options(OptionSet& options, DataOptions& data) {
  options.heading("Data");
  options.add("data", data.data, "DATA, for a configuration file");
  options.add("val", data.val, "Validation data, in place of a share of DATA").placeholder("DATA");
  options
      .add("val-fraction", data.val_fraction, "The share held out for validation; 0 trains without")
      .range(0, 0.95);
  options.add("test-fraction", data.test_fraction, "The share held out for a final test")
      .range(0, 0.95);
  options.add("split", data.split, "A table of `sample` and `subset`, such as a run's split.csv")
      .placeholder("FILE");
  declare_reading_options(options, data);
}

void declare_reading_options(OptionSet& options, DataOptions& data) {
  options.heading("Data");
  options.add("skip-unreadable", data.skip_unreadable,
              "Leave out, and count, files that are missing or do not decode");
  options.add("accept-truncated", data.accept_truncated,
              "Take a truncated JPEG as far as it decodes");
}

}  // namespace fovea

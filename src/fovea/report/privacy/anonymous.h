// What `fovea report` leaves out of a page that is meant for others.
#pragma once

#include <functional>
#include <string>

#include "fovea/report/run_record.h"

namespace fovea {

void remove_pictures(RunRecord& run);

/// Keeps only what is known to name no file, person or machine: figures, charts, class names, the
/// kinds of the findings, and the settings that `is_plain` allows. The run is then called `name`.
void make_anonymous(RunRecord& run, const std::string& name,
                    const std::function<bool(const RunSetting&)>& is_plain);

}  // namespace fovea

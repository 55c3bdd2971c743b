#pragma once

#include "fovea/report/material.h"
#include "fovea/report/run_record.h"

namespace fovea {

/// From the cases that were listed to those that were scored. Without rows where the record does
/// not say.
TextTable case_flow(const RunRecord& run);

}  // namespace fovea

#pragma once

#include "fovea/report/run_record.h"

namespace fovea {

/// Makes `folder` hold one TensorBoard event file with each row of the fit's two tables once.
/// The file grows by appending, which a running TensorBoard follows. If it holds anything that the
/// tables do not, as after a resume from an earlier checkpoint, a new file replaces it.
void update_event_file(const Path& folder, const FitRecord& fit);

}  // namespace fovea

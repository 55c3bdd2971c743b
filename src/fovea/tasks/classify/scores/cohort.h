#pragma once

#include "fovea/data/study/study.h"
#include "fovea/report/material.h"
#include "fovea/workflow/job.h"

namespace fovea::classify {

/// Who the cases are, in all and by class: the feature columns, and those of `--by`.
Section cohort_section(const Job& job, const Study& study, const Indices& indices);

}  // namespace fovea::classify

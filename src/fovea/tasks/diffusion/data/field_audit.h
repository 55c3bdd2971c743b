// Findings about the values of fields.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "fovea/tasks/diffusion/data/events.h"

namespace fovea::diffusion {

/// Gives a fault, which is only a warning, to each event with a field that has no data at all.
void leave_out_events_without_data(Cases& events);

/// Storage that is laid out at once does not show where its writer stopped. Zeros at its end may.
Findings zero_tail_findings(const Cases& events);

/// One field's least and greatest value in each channel; NaN for a channel without data.
struct FieldRange {
  std::string name;
  std::vector<double> lowest;
  std::vector<double> highest;
};

/// `values`: [..., C, H, W]. `missing`: [C, H, W], or undefined.
FieldRange range_of(std::string name, const at::Tensor& values, const at::Tensor& missing);

/// A finding for those of `fields` that lie far from all of `usual`, or vary on another scale, as
/// kelvin do beside degrees Celsius. `what` is a plural, and `than` names `usual`.
Findings other_unit_findings(const std::vector<FieldRange>& fields,
                             const std::vector<FieldRange>& usual, const std::string& what,
                             const std::string& than);

/// The same for the events from files that training does not read, beside the training events.
Findings held_out_unit_findings(const Study& study, const Indices& training);

}  // namespace fovea::diffusion

#pragma once

#include <string>
#include <vector>

#include "fovea/train/task.h"

namespace fovea::detect {

/// The cells of a batch's filled slots, as Network::boxes_at() takes them. On a GPU they are those
/// of all slots, because counting the filled ones would mean waiting for it.
at::Tensor object_cells(const Fields& targets);

/// The four terms, each summed. `outputs` has the logits hm [N, classes, H, W], and wh, reg and
/// cls_theta at object_cells(). `targets` is a batch from collate_targets().
std::vector<LossTerm> loss_terms(const Fields& outputs, const Fields& targets);

/// What the sum of a term is divided by: peaks, or the values of all objects.
double loss_denominator(const std::string& term, const Fields& targets);

}  // namespace fovea::detect

// Refuses a batch that cannot fit in memory, before it is made. Linux grants almost any allocation,
// and kills the process without a word once the pages are written.
//
// The estimate is a lower bound, so what is refused would have failed. It comes from the size of
// one sample, and from passes over a few, which are cut short once they pass their share of the
// memory. These throw InputError, and change nothing that a result depends on.
#pragma once

#include <cstdint>
#include <functional>

#include "fovea/train/machine.h"
#include "fovea/train/settings.h"
#include "fovea/train/task.h"

namespace fovea {

/// Call it before a Trainer has the task.
void require_room_to_train(Task& task, const TrainSettings& settings, const Machine& machine);

/// `pass` runs the networks on a batch.
void require_room_to_predict(const Dataset& data, std::int64_t batch_size, const Machine& machine,
                             const std::function<void(const Batch&)>& pass);

}  // namespace fovea

// Work and tensors that pass between the processes of a group. All of it serves a single process
// too, without copies.
#pragma once

#include <cstdint>
#include <functional>

#include "fovea/base/json/json.h"
#include "fovea/base/process_group.h"
#include "fovea/data/batch/loader.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

struct Parcel {
  Fields tensors;
  Json notes;
};

/// Rank r runs `produce` for the jobs r, r + N and so on. The audience gets every job's result
/// through `consume`, in order, with the tensors of other ranks on the CPU. Throws Stopped between
/// jobs if a signal has asked for that.
void share_out(std::int64_t jobs, Audience audience,
               const std::function<Parcel(std::int64_t job)>& produce,
               const std::function<void(std::int64_t job, const Parcel&)>& consume);

/// The most of `count` things that one rank gets.
inline std::int64_t per_process(std::int64_t count) {
  return (count + process_count() - 1) / process_count();
}

/// The batches that share_out() has this rank produce.
BatchPlan own_batches(const BatchPlan& plan);

Parcel parcel_of(const StateDict& tensors);
Parcel parcel_from_first_process(Parcel own);

/// Gives `tensors` the values that they have at rank 0.
void copy_from_first_process(const StateDict& tensors);

}  // namespace fovea

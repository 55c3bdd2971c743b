#include "fovea/train/parallel/sharing.h"

#include <ATen/ATen.h>

#include <utility>

#include "fovea/train/loop/stop.h"
#include "fovea/train/optim/averaging.h"
#include "fovea/train/processes.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

// The length of the notes, a space, the notes in CBOR (which keeps NaN), and the tensors.
std::string pack_parcel(const Parcel& parcel) {
  std::string notes;
  Json::to_cbor(parcel.notes, notes);
  std::string bytes = std::to_string(notes.size()) + ' ' + notes;
  serialize_safetensors({.tensors = {parcel.tensors.begin(), parcel.tensors.end()}},
                        [&](std::string_view part) { bytes += part; });
  return bytes;
}

Parcel unpack_parcel(std::string_view bytes) {
  const std::size_t start = bytes.find(' ') + 1;
  const std::size_t length = std::stoul(std::string(bytes.substr(0, start)));
  Parcel parcel;
  parcel.notes = Json::from_cbor(std::string(bytes.substr(start, length)));
  const Safetensors content = parse_safetensors(bytes.substr(start + length), "a rank's message");
  for (const auto& [name, tensor] : content.tensors) {
    parcel.tensors.set(name, tensor);
  }
  return parcel;
}

}  // namespace

void share_out(std::int64_t jobs, Audience audience,
               const std::function<Parcel(std::int64_t job)>& produce,
               const std::function<void(std::int64_t job, const Parcel&)>& consume) {
  ProcessGroup* group = process_group();
  require_same_everywhere("data", {{"batches or images", std::to_string(jobs)}});
  for (std::int64_t first = 0; first < jobs; first += process_count()) {
    throw_if_stop_requested();
    if (group == nullptr) {
      consume(first, produce(first));
      continue;
    }
    const std::int64_t own = first + group->rank();
    const std::vector<std::string> results =
        group->gather(own < jobs ? pack_parcel(produce(own)) : "", audience);
    for (std::int64_t job = first; job < std::min(jobs, first + std::ssize(results)); ++job) {
      consume(job, unpack_parcel(results[job - first]));
    }
  }
}

BatchPlan own_batches(const BatchPlan& plan) {
  const int rank = process_rank();
  const int ranks = process_count();
  return {.batches = (plan.batches - rank + ranks - 1) / ranks,
          .draws = [=](std::int64_t batch) { return plan.draws(rank + (batch * ranks)); }};
}

Parcel parcel_of(const StateDict& tensors) {
  Parcel parcel;
  for (const auto& [name, tensor] : tensors) {
    parcel.tensors.set(name, tensor.detach());
  }
  return parcel;
}

Parcel parcel_from_first_process(Parcel own) {
  if (process_group() == nullptr) {
    return own;
  }
  const std::string bytes = from_first_process(is_first_process() ? pack_parcel(own) : "");
  return is_first_process() ? std::move(own) : unpack_parcel(bytes);
}

void copy_from_first_process(const StateDict& tensors) {
  const Parcel first = parcel_from_first_process(parcel_of(tensors));
  if (!is_first_process()) {
    assign_weights(tensors, {first.tensors.begin(), first.tensors.end()});
  }
}

}  // namespace fovea

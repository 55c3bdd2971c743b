#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "fovea/data/batch/array_store.h"
#include "fovea/tasks/segment/model/model_spec.h"

namespace fovea::segment {

/// A case on the network's grid.
struct PreparedCase {
  /// float32: the channels, and then the flow, if there are objects.
  ArrayStore::Entry values;
  /// uint8: the class's number, from 0 for the background, or kUnlabelled.
  ArrayStore::Entry classes;
  /// Some voxels of each class that it has.
  std::vector<std::vector<Index3>> foreground;
  /// Some labelled voxels, if not all are.
  std::vector<Index3> labelled;
};

/// Prepares each case once, when it is first asked for. Thread-safe.
class PreparedCases {
 public:
  PreparedCases(const Study& study, ModelSpec spec, std::int64_t cache_mb);

  const PreparedCase& operator[](std::int64_t index) const;
  /// Does these on all threads.
  void prepare(const Indices& indices) const;
  const ArrayStore& store() const { return store_; }
  const ModelSpec& spec() const { return spec_; }

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<PreparedCase> prepared;
  };

  PreparedCase prepared_case(std::int64_t index) const;

  const Study& study_;
  ModelSpec spec_;
  mutable ArrayStore store_;
  mutable std::deque<Slot> slots_;
};

}  // namespace fovea::segment

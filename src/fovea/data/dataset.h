#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "fovea/data/sample.h"

namespace fovea {

/// A size and a lookup. Loader threads call get() and collate() at the same time.
class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual std::int64_t size() const = 0;
  /// Must depend on nothing but `draw`: exact resume rests on that.
  virtual Fields get(const Draw& draw) const = 0;
  /// Override to pad samples that differ in size.
  virtual Fields collate(const std::vector<Fields>& samples) const { return stack_fields(samples); }
};

/// A table in memory: sample i is row i of every field.
std::shared_ptr<Dataset> table_dataset(Fields columns);

/// Ready-made batches, each one item that passes through whole. Train with a batch size of 1.
std::shared_ptr<Dataset> batch_dataset(std::vector<Fields> batches);

/// `source` with `transform` applied to each sample.
using Transform = std::function<Fields(Fields sample, const Draw& draw)>;
std::shared_ptr<Dataset> transformed_dataset(std::shared_ptr<const Dataset> source,
                                             Transform transform);

}  // namespace fovea

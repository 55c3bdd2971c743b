#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <variant>
#include <vector>

#include "fovea/data/dataset.h"

namespace fovea {

/// Which samples make up each batch. Loader threads call `draws`.
struct BatchPlan {
  std::int64_t batches = 0;
  std::function<std::vector<Draw>(std::int64_t batch)> draws;
};

/// Every sample once, in order, without augmentation.
BatchPlan evaluation_plan(std::int64_t samples, std::int64_t batch_size, std::int64_t seed);

/// Gives a plan's batches in order, made ahead by `workers` threads (0: by the caller).
/// The batches are the same for any number of workers.
class Loader {
 public:
  Loader(const Dataset& dataset, BatchPlan plan, int workers, at::Device device = at::kCPU);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Empty after the last batch. Rethrows what the data set threw.
  std::optional<Batch> next();

 private:
  Batch load(std::int64_t index) const;
  void work();

  const Dataset& dataset_;
  BatchPlan plan_;
  at::Device device_;
  std::int64_t lookahead_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::int64_t, std::variant<Batch, std::exception_ptr>> ready_;
  std::int64_t claimed_ = 0;
  std::int64_t delivered_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace fovea

#include "fovea/train/step/batch_room.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <string>
#include <vector>

#include "fovea/base/allowance.h"
#include "fovea/base/error.h"
#include "fovea/base/process_group.h"
#include "fovea/nn/memory/watch.h"
#include "fovea/train/optim/parameter_groups.h"
#include "fovea/train/step/buffer_guard.h"
#include "fovea/train/step/gradient_pass.h"

namespace fovea {
namespace {

// No network of ours holds more than this many times its input, so a smaller batch needs no trial.
constexpr double kMostGrowthInTraining = 8192;
constexpr double kMostGrowthInPrediction = 128;

// What a pass may hold for any number of samples: weights in other layouts and number formats.
constexpr double kFixedBytes = 64 << 20;
constexpr double kFixedWeightCopies = 2;
constexpr double kFixedBytesInPrediction = 512 << 20;

struct PlannedBatch {
  std::function<Draw(std::int64_t row)> draw;
  std::function<void(const Batch&)> pass;
  /// The samples that this process loads at once, and that it passes at once.
  std::int64_t loaded = 0;
  std::int64_t passed = 0;
  double fixed_bytes = 0;
  double most_growth = 0;
};

struct SampleBytes {
  double in_batch = 0;
  /// What only the sample holds, and no cache. All samples are held until they are collated.
  double of_its_own = 0;
};

SampleBytes bytes_of_sample(const Fields& sample) {
  SampleBytes bytes;
  for (const auto& [name, tensor] : sample) {
    const auto size = static_cast<double>(tensor.nbytes());
    const bool is_shared = tensor.use_count() > 1 || tensor.storage().use_count() > 1;
    bytes.in_batch += size;
    bytes.of_its_own +=
        is_shared ? 0 : std::min(size, static_cast<double>(tensor.storage().nbytes()));
  }
  return bytes;
}

// Throws std::bad_alloc past `limit`.
double peak_of_pass(const Dataset& data, const PlannedBatch& plan, std::int64_t rows,
                    double limit) {
  Batch batch;
  {
    const at::NoGradGuard no_gradients;
    std::vector<Fields> samples;
    for (std::int64_t row = 0; row < rows; ++row) {
      batch.draws.push_back(plan.draw(row));
      samples.push_back(data.get(batch.draws.back()));
    }
    batch.fields = data.collate(samples);
  }
  const nn::MemoryWatch watch(limit);
  try {
    plan.pass(batch);
  } catch (const c10::Error& failure) {
    // BatchNorm refuses a lone pixel. Any real fault is for the whole batch to report.
    if (nn::is_out_of_memory(failure)) {
      throw;
    }
  }
  return watch.peak_bytes();
}

// Throws std::bad_alloc if the whole pass cannot fit in `room`.
void try_passes(const Dataset& data, const PlannedBatch& plan, double room) {
  // More samples tell what grows with them from what does not.
  for (std::int64_t rows = 1;; rows *= 2) {
    const double share = room * static_cast<double>(rows) / static_cast<double>(plan.passed);
    const double peak = peak_of_pass(data, plan, rows, std::min(room, share + plan.fixed_bytes));
    if (peak <= share || peak > 4 * plan.fixed_bytes || 4 * rows > plan.passed) {
      return;
    }
  }
}

enum class Shortage : std::uint8_t { none, to_load, to_pass };

Shortage find_shortage(const Dataset& data, const PlannedBatch& plan, const Machine& machine) {
  const auto room = static_cast<double>(memory_left());
  const auto loaded = static_cast<double>(plan.loaded);
  Shortage at_stake = Shortage::to_load;
  try {
    const SampleBytes sample = bytes_of_sample(data.get(plan.draw(0)));
    if (loaded * (sample.in_batch + sample.of_its_own) > room) {
      return at_stake;
    }
    at_stake = Shortage::to_pass;
    const double left = room - (loaded * sample.in_batch);
    // A GPU refuses what it cannot hold.
    if (machine.device.is_cpu() &&
        static_cast<double>(plan.passed) * sample.in_batch * plan.most_growth > left) {
      try_passes(data, plan, left);
    }
  } catch (const std::exception& failure) {
    if (!nn::is_out_of_memory(failure)) {
      throw;
    }
    return at_stake;
  }
  return Shortage::none;
}

[[noreturn]] void refuse_batch(std::int64_t samples, const std::string& other_way) {
  throw InputError(
      "a batch of {} needs more than the {:.1f} GB of memory that this process may use; try a "
      "smaller --batch-size{}",
      samples, static_cast<double>(memory_limit()) / 1e9, other_way);
}

}  // namespace

void require_room_to_train(Task& task, const TrainSettings& settings, const Machine& machine) {
  const Key key = Key(settings.seed).with("trial");
  const std::vector<std::int64_t> order = task.epoch_order(0, key);
  const std::int64_t samples = std::min<std::int64_t>(settings.batch_size, std::ssize(order));
  if (samples == 0) {
    return;
  }
  torch::nn::Module& network = task.network();
  double weight_bytes = 0;
  for (const at::Tensor& parameter : network.parameters()) {
    weight_bytes += static_cast<double>(parameter.nbytes());
  }
  const auto draw = [&](std::int64_t row) {
    return Draw{.index = order[row], .training = true, .key = key.with(row), .batch_key = key};
  };
  const auto pass = [&](const Batch& batch) {
    // What is frozen keeps nothing for the backward pass.
    Freezer freezer(network, settings);
    freezer.start_training();
    BufferGuard buffers(network);
    buffers.remember();
    const auto restore_buffers = c10::make_scope_exit([&] { buffers.restore(); });
    forward_micro_batch(task, batch, machine, {});
  };
  const std::int64_t loaded = std::max<std::int64_t>(1, samples / process_count());
  const Shortage shortage =
      find_shortage(task.training_data(),
                    {.draw = draw,
                     .pass = pass,
                     .loaded = loaded,
                     .passed = std::max<std::int64_t>(1, loaded / settings.accumulate),
                     .fixed_bytes = kFixedBytes + (kFixedWeightCopies * weight_bytes),
                     .most_growth = kMostGrowthInTraining},
                    machine);
  if (shortage != Shortage::none) {
    const bool parts_help = shortage == Shortage::to_pass && loaded > settings.accumulate;
    refuse_batch(samples, parts_help ? ", a greater --accumulate, or smaller inputs"
                                     : ", or smaller inputs");
  }
}

void require_room_to_predict(const Dataset& data, std::int64_t batch_size, const Machine& machine,
                             const std::function<void(const Batch&)>& pass) {
  const std::int64_t samples = std::min(batch_size, data.size());
  // A trial would double the work.
  if (samples < 2) {
    return;
  }
  const PlannedBatch plan{.draw = [](std::int64_t row) { return Draw{.index = row}; },
                          .pass = pass,
                          .loaded = samples,
                          .passed = samples,
                          .fixed_bytes = kFixedBytesInPrediction,
                          .most_growth = kMostGrowthInPrediction};
  if (find_shortage(data, plan, machine) != Shortage::none) {
    refuse_batch(samples, "");
  }
}

}  // namespace fovea

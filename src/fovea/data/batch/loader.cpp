#include "fovea/data/batch/loader.h"

#include <ATen/core/grad_mode.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <utility>

#include "fovea/data/batch/parallel.h"

namespace fovea {
namespace {

// A ready-made batch is one draw but many samples, and each needs a key of its own.
void give_each_row_a_draw(Batch& batch) {
  const std::int64_t rows =
      batch.fields.empty() ? batch.size() : batch.fields.begin()->second.size(0);
  if (rows == batch.size()) {
    return;
  }
  const Draw first = batch.draws.front();
  batch.draws.assign(rows, first);
  for (std::int64_t row = 0; row < rows; ++row) {
    batch.draws[row].key = first.key.with(row);
  }
}

// Always the same one, as the allocator reuses memory only within a stream.
c10::Stream copy_stream(at::Device device) {
  static std::mutex mutex;
  static std::map<at::DeviceIndex, c10::Stream> streams;
  const std::scoped_lock lock(mutex);
  if (!streams.contains(device.index())) {
    streams.emplace(device.index(),
                    c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device));
  }
  return streams.at(device.index());
}

// On a stream of its own, so that the copy overlaps with the step that is running.
Batch upload_beside_steps(const Batch& batch, at::Device device) {
  const c10::Stream steps = c10::impl::VirtualGuardImpl(device.type()).getStream(device);
  const c10::Stream copies = copy_stream(steps.device());
  const c10::StreamGuard on_copy_stream(copies);
  Batch moved = batch.to(device);
  copies.synchronize();
  for (const auto& [name, tensor] : moved.fields) {
    tensor.record_stream(steps);
  }
  return moved;
}

}  // namespace

BatchPlan evaluation_plan(std::int64_t samples, std::int64_t batch_size, std::int64_t seed) {
  const Key key = Key(seed).with("evaluation");
  return {.batches = (samples + batch_size - 1) / batch_size, .draws = [=](std::int64_t batch) {
            std::vector<Draw> draws;
            const std::int64_t end = std::min(samples, (batch + 1) * batch_size);
            for (std::int64_t index = batch * batch_size; index < end; ++index) {
              draws.push_back({.index = index, .key = key.with(index), .batch_key = key});
            }
            return draws;
          }};
}

Loader::Loader(const Dataset& dataset, BatchPlan plan, int workers, at::Device device)
    : dataset_(dataset), plan_(std::move(plan)), device_(device), lookahead_(workers + 1) {
  for (std::int64_t worker = 0; worker < std::min<std::int64_t>(workers, plan_.batches); ++worker) {
    threads_.emplace_back([this] { work(); });
  }
}

Loader::~Loader() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

std::optional<Batch> Loader::next() {
  if (delivered_ == plan_.batches) {
    return std::nullopt;
  }
  if (threads_.empty()) {
    return load(delivered_++);
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return ready_.contains(delivered_); });
  auto outcome = std::move(ready_.extract(delivered_++).mapped());
  changed_.notify_all();
  if (const auto* failure = std::get_if<std::exception_ptr>(&outcome)) {
    std::rethrow_exception(*failure);
  }
  return std::get<Batch>(std::move(outcome));
}

Batch Loader::load(std::int64_t index) const {
  const SingleThreaded single_threaded;
  const at::NoGradGuard no_gradients;
  Batch batch{.draws = plan_.draws(index)};
  std::vector<Fields> samples;
  samples.reserve(batch.draws.size());
  for (const Draw& draw : batch.draws) {
    samples.push_back(dataset_.get(draw));
  }
  batch.fields = dataset_.collate(samples);
  give_each_row_a_draw(batch);
  return device_.is_cpu() ? batch.to(device_) : upload_beside_steps(batch, device_);
}

void Loader::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || claimed_ < delivered_ + lookahead_; });
    if (closing_ || claimed_ == plan_.batches) {
      return;
    }
    const std::int64_t index = claimed_++;
    lock.unlock();
    std::variant<Batch, std::exception_ptr> outcome;
    try {
      outcome = load(index);
    } catch (...) {
      outcome = std::current_exception();
    }
    lock.lock();
    ready_[index] = std::move(outcome);
    changed_.notify_all();
  }
}

}  // namespace fovea

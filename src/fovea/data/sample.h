#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "fovea/base/random.h"

namespace fovea {

/// Named tensors: one sample, a batch of them, or a network's outputs.
class Fields {
 public:
  Fields() = default;
  Fields(std::initializer_list<std::pair<const std::string, at::Tensor>> tensors)
      : tensors_(tensors) {}

  /// A wrong name throws, and lists the right ones.
  const at::Tensor& operator[](const std::string& name) const;
  void set(const std::string& name, at::Tensor tensor);
  /// Sets the field to a copy of `tensor` on `device`, without waiting for a GPU.
  void upload(const std::string& name, const at::Tensor& tensor, at::Device device);
  /// The field on the CPU. That waits for a GPU only if the field was made or changed there.
  at::Tensor on_host(const std::string& name) const;
  /// A view of rows [begin, end) of every field.
  Fields slice(std::int64_t begin, std::int64_t end) const;
  bool has(const std::string& name) const { return tensors_.contains(name); }
  bool empty() const { return tensors_.empty(); }

  auto begin() const { return tensors_.begin(); }
  auto end() const { return tensors_.end(); }

 private:
  /// What an uploaded field was copied from, and the copy's version then.
  struct Source {
    at::Tensor tensor;
    std::int64_t version = 0;
  };

  std::map<std::string, at::Tensor> tensors_;
  std::map<std::string, Source> sources_;
};

/// The field for a sample's weight in the loss: a float32 scalar.
inline constexpr const char* kWeightField = "weight";

/// One request for a sample. Whatever is random about the sample comes from these keys.
struct Draw {
  std::int64_t index = 0;
  bool training = false;
  std::int64_t epoch = 0;
  /// In training, from the seed, the epoch and the position in the epoch's order.
  /// In evaluation, from the seed and the index alone.
  Key key;
  /// Shared by the samples of one optimiser step.
  Key batch_key;
  /// Only where a process holds a part of a batch: the sample's row in the whole, and its size.
  std::int64_t row = 0;
  std::int64_t rows = 0;
};

struct Batch {
  /// Every tensor's first axis runs over the samples.
  Fields fields;
  std::vector<Draw> draws;

  std::int64_t size() const { return static_cast<std::int64_t>(draws.size()); }
  const at::Tensor& operator[](const std::string& name) const { return fields[name]; }
  /// Each sample's key, for randomness inside the network.
  std::vector<Key> keys() const;
  /// float32 [N]: the weight field, or ones.
  at::Tensor weights() const;
  /// A view of samples [begin, end).
  Batch slice(std::int64_t begin, std::int64_t end) const;
  Batch to(at::Device device) const;
};

/// `tensor` on `device`. The copy to a GPU is queued from pinned memory, and not waited for.
at::Tensor uploaded(const at::Tensor& tensor, at::Device device);

/// All of a tensor's values, in row-major order.
std::vector<double> values_of(const at::Tensor& tensor);

/// Stacks each field along a new first axis. Samples [C, H, W] give a channels-last batch.
Fields stack_fields(const std::vector<Fields>& samples);
/// Joins each field along its first axis.
Fields concatenate_fields(const std::vector<Fields>& parts);

}  // namespace fovea

#include "fovea/nn/ops/conv/weight_cache.h"

#include <ATen/ATen.h>

#include <map>
#include <mutex>

namespace fovea::nn {
namespace {

constexpr int64_t kWeightCacheFloats = int64_t{64} << 20;

thread_local bool weights_are_unversioned = false;

struct DerivedWeight {
  /// Weak pointers keep the addresses from being reused, without keeping the values alive.
  c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> tensor;
  c10::weak_intrusive_ptr<c10::StorageImpl> storage;
  const void* data;
  int64_t version;
  int64_t form;
  at::Tensor values;

  bool is_current_for(const at::Tensor& weight) const {
    return !storage.expired() && data == weight.const_data_ptr() && version == weight._version();
  }
};

struct WeightCache {
  std::mutex mutex;
  std::map<const c10::TensorImpl*, DerivedWeight> entries;

  int64_t floats() const {
    int64_t total = 0;
    for (const auto& [weight, entry] : entries) {
      total += entry.values.numel();
    }
    return total;
  }
};

}  // namespace

at::Tensor derived_from_weight(const at::Tensor& weight, int64_t form, int64_t floats,
                               const std::function<void(float*)>& derive) {
  if (weight.is_inference() || weights_are_unversioned) {
    return {};
  }
  // Never destroyed, as the allocator of its tensors may go first.
  static WeightCache& cache = *new WeightCache;
  const std::scoped_lock lock(cache.mutex);
  const c10::TensorImpl* key = weight.unsafeGetTensorImpl();
  if (const auto found = cache.entries.find(key); found != cache.entries.end()) {
    if (found->second.is_current_for(weight) && found->second.form == form) {
      return found->second.values;
    }
    cache.entries.erase(found);
  }
  std::erase_if(cache.entries, [](const auto& entry) { return entry.second.tensor.expired(); });
  if (cache.floats() + floats > kWeightCacheFloats) {
    return {};
  }
  at::Tensor values = at::empty({floats}, at::kFloat);
  derive(values.data_ptr<float>());
  cache.entries.emplace(
      key, DerivedWeight{decltype(DerivedWeight::tensor)(weight.getIntrusivePtr()),
                         weight.storage().getWeakStorageImpl(), weight.const_data_ptr(),
                         weight._version(), form, values});
  return values;
}

UnversionedWeights::UnversionedWeights() : ScopedValue(weights_are_unversioned, true) {}

}  // namespace fovea::nn

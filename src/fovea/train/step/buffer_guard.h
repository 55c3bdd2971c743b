#pragma once

#include <torch/nn/module.h>

#include <vector>

namespace fovea {

/// Undoes what a skipped step did to a network's buffers, such as BatchNorm's statistics.
class BufferGuard {
 public:
  explicit BufferGuard(const torch::nn::Module& network);

  void remember();
  void restore() const;
  /// Restores if the scalar `skip`, which is on the buffers' device, is not 0.
  void restore_if(const at::Tensor& skip) const;

 private:
  /// The buffers of one type, handled as one tensor to keep the operations few.
  struct Group {
    std::vector<at::Tensor> buffers;
    std::vector<std::int64_t> sizes;
    at::Tensor before;

    void assign(const at::Tensor& values) const;
  };

  std::vector<Group> groups_;
};

}  // namespace fovea

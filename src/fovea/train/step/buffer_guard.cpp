#include "fovea/train/step/buffer_guard.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace fovea {
namespace {

at::Tensor joined_values(const std::vector<at::Tensor>& tensors) {
  std::vector<at::Tensor> flat(tensors.size());
  std::ranges::transform(tensors, flat.begin(),
                         [](const at::Tensor& each) { return each.flatten(); });
  return at::cat(flat);
}

}  // namespace

BufferGuard::BufferGuard(const torch::nn::Module& network) {
  for (const at::Tensor& buffer : network.buffers()) {
    if (!buffer.defined()) {
      continue;
    }
    const auto found = std::ranges::find(groups_, buffer.scalar_type(), [](const Group& group) {
      return group.buffers.front().scalar_type();
    });
    Group& group = found == groups_.end() ? groups_.emplace_back() : *found;
    group.buffers.push_back(buffer);
    group.sizes.push_back(buffer.numel());
  }
}

void BufferGuard::remember() {
  const at::NoGradGuard no_gradients;
  for (Group& group : groups_) {
    group.before = joined_values(group.buffers);
  }
}

void BufferGuard::restore() const {
  for (const Group& group : groups_) {
    group.assign(group.before);
  }
}

void BufferGuard::restore_if(const at::Tensor& skip) const {
  for (const Group& group : groups_) {
    group.assign(at::where(skip != 0, group.before, joined_values(group.buffers)));
  }
}

void BufferGuard::Group::assign(const at::Tensor& values) const {
  const at::NoGradGuard no_gradients;
  std::vector<at::Tensor> parts = values.split_with_sizes(sizes);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    parts[index] = parts[index].view(buffers[index].sizes());
  }
  at::_foreach_copy_(buffers, parts);
}

}  // namespace fovea

#include "fovea/data/sample.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

std::vector<at::Tensor> field_of_each(const std::vector<Fields>& all, const std::string& name) {
  std::vector<at::Tensor> tensors;
  tensors.reserve(all.size());
  for (const Fields& fields : all) {
    tensors.push_back(fields[name]);
  }
  return tensors;
}

at::Tensor stack_field(const std::vector<at::Tensor>& tensors, const std::string& name) {
  const at::Tensor& first = tensors.front();
  std::vector<std::int64_t> shape = first.sizes().vec();
  shape.insert(shape.begin(), std::ssize(tensors));
  const at::Tensor stacked =
      at::empty(shape, first.options(),
                first.dim() == 3 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous);
  for (std::int64_t index = 0; index < std::ssize(tensors); ++index) {
    if (tensors[index].sizes() != first.sizes()) {
      throw InputError("the field '{}' has the shapes {} and {} in one batch", name,
                       c10::str(first.sizes()), c10::str(tensors[index].sizes()));
    }
    stacked[index].copy_(tensors[index]);
  }
  return stacked;
}

}  // namespace

const at::Tensor& Fields::operator[](const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    std::vector<std::string> names;
    names.reserve(tensors_.size());
    for (const auto& entry : tensors_) {
      names.push_back(entry.first);
    }
    throw Error("there is no field '{}'; the fields are: {}", name, join(names, ", "));
  }
  return found->second;
}

void Fields::set(const std::string& name, at::Tensor tensor) {
  tensors_[name] = std::move(tensor);
  sources_.erase(name);
}

void Fields::upload(const std::string& name, const at::Tensor& tensor, at::Device device) {
  const at::Tensor copy = uploaded(tensor, device);
  const Source source{.tensor = tensor, .version = copy.is_inference() ? 0 : copy._version()};
  set(name, copy);
  if (source.tensor.is_cpu() && !copy.is_cpu() && !copy.is_inference()) {
    sources_[name] = source;
  }
}

at::Tensor Fields::on_host(const std::string& name) const {
  const at::Tensor& tensor = (*this)[name];
  const auto source = sources_.find(name);
  const bool is_unchanged = source != sources_.end() && source->second.version == tensor._version();
  return is_unchanged ? source->second.tensor : tensor.cpu();
}

Fields Fields::slice(std::int64_t begin, std::int64_t end) const {
  Fields part = *this;
  for (auto& [name, tensor] : part.tensors_) {
    tensor = tensor.slice(0, begin, end);
  }
  for (auto& [name, source] : part.sources_) {
    source.tensor = source.tensor.slice(0, begin, end);
  }
  return part;
}

std::vector<Key> Batch::keys() const {
  std::vector<Key> each;
  each.reserve(draws.size());
  for (const Draw& draw : draws) {
    each.push_back(draw.key);
  }
  return each;
}

at::Tensor Batch::weights() const {
  if (fields.has(kWeightField)) {
    return fields[kWeightField].to(at::kFloat);
  }
  return at::ones({size()},
                  at::device(fields.empty() ? at::kCPU : fields.begin()->second.device()));
}

Batch Batch::slice(std::int64_t begin, std::int64_t end) const {
  return {.fields = fields.slice(begin, end),
          .draws = {draws.begin() + begin, draws.begin() + end}};
}

Batch Batch::to(at::Device device) const {
  Batch moved = *this;
  for (const auto& [name, tensor] : fields) {
    if (tensor.device() != device) {
      moved.fields.upload(name, tensor, device);
    }
  }
  return moved;
}

at::Tensor uploaded(const at::Tensor& tensor, at::Device device) {
  return device.is_cuda() && tensor.is_cpu()
             ? tensor.pin_memory().to(device, tensor.scalar_type(), /*non_blocking=*/true)
             : tensor.to(device);
}

std::vector<double> values_of(const at::Tensor& tensor) {
  const at::Tensor flat = tensor.to(at::kCPU, at::kDouble).contiguous();
  return {flat.const_data_ptr<double>(), flat.const_data_ptr<double>() + flat.numel()};
}

Fields stack_fields(const std::vector<Fields>& samples) {
  Fields stacked;
  for (const auto& [name, tensor] : samples.at(0)) {
    stacked.set(name, stack_field(field_of_each(samples, name), name));
  }
  return stacked;
}

Fields concatenate_fields(const std::vector<Fields>& parts) {
  Fields joined;
  if (!parts.empty()) {
    for (const auto& [name, tensor] : parts.front()) {
      joined.set(name, at::cat(field_of_each(parts, name)));
    }
  }
  return joined;
}

}  // namespace fovea

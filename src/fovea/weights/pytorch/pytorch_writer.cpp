#include "fovea/weights/pytorch/pytorch_writer.h"

#include <ATen/ATen.h>
#include <caffe2/serialize/inline_container.h>

#include <algorithm>
#include <exception>

#include "fovea/base/error.h"
#include "fovea/weights/pytorch/pytorch_types.h"

namespace fovea {
namespace {

// These spell pickle protocol 2, with only the instructions that `weights_only=True` allows.

template <typename Number>
std::string little_endian_bytes(Number value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string pickled_text(std::string_view text) {
  return 'X' + little_endian_bytes(static_cast<std::uint32_t>(text.size())) + std::string(text);
}

std::string pickled_integer(std::int64_t value) { return "\x8A\x08" + little_endian_bytes(value); }

std::string pickled_global(std::string_view module, std::string_view name) {
  return fmt::format("c{}\n{}\n", module, name);
}

std::string pickled_tuple(const std::string& items) { return '(' + items + 't'; }

std::string pickled_integers(at::IntArrayRef values) {
  std::string items;
  for (const std::int64_t value : values) {
    items += pickled_integer(value);
  }
  return pickled_tuple(items);
}

std::string pickled_ordered_dict() { return pickled_global("collections", "OrderedDict") + ")R"; }

std::string pickled_tensor(const at::Tensor& tensor, const std::string& name, std::size_t key) {
  const auto type = std::ranges::find(kPytorchTypes, tensor.scalar_type(), &PytorchType::type);
  if (type == kPytorchTypes.end()) {
    throw InputError("the tensor '{}' has a type that cannot be exported", name);
  }
  const bool typed = !type->storage.empty();
  const std::string storage =
      pickled_tuple(pickled_text("storage") +
                    (typed ? pickled_global("torch", type->storage)
                           : pickled_global("torch.storage", "UntypedStorage")) +
                    pickled_text(std::to_string(key)) + pickled_text("cpu") +
                    pickled_integer(tensor.numel() * (typed ? 1 : tensor.element_size())));
  const std::string requires_no_gradient = "\x89";
  return pickled_global("torch._utils", typed ? "_rebuild_tensor_v2" : "_rebuild_tensor_v3") +
         pickled_tuple(storage + 'Q' + pickled_integer(0) + pickled_integers(tensor.sizes()) +
                       pickled_integers(tensor.strides()) + requires_no_gradient +
                       pickled_ordered_dict() +
                       (typed ? "" : pickled_global("torch", type->dtype))) +
         'R';
}

}  // namespace

void write_pytorch_weights(const Path& path, const StateDict& weights) {
  std::vector<at::Tensor> tensors;
  tensors.reserve(weights.size());
  std::string pickle = "\x80\x02" + pickled_ordered_dict();
  for (const auto& [name, tensor] : weights) {
    tensors.push_back(tensor.detach().cpu().contiguous());
    pickle += pickled_text(name) + pickled_tensor(tensors.back(), name, tensors.size() - 1) + 's';
  }
  pickle += '.';

  DurableFile file(path);
  // A failure must not pass through the zip library, whose destructor would throw again.
  std::exception_ptr failure;
  caffe2::serialize::PyTorchStreamWriter archive([&](const void* bytes, std::size_t count) {
    try {
      if (!failure) {
        file.write({static_cast<const char*>(bytes), count});
      }
    } catch (const Error&) {
      failure = std::current_exception();
    }
    return count;
  });
  const std::string_view byte_order = "little";
  archive.writeRecord("data.pkl", pickle.data(), pickle.size());
  archive.writeRecord("byteorder", byte_order.data(), byte_order.size());
  for (std::size_t key = 0; key < tensors.size(); ++key) {
    archive.writeRecord(fmt::format("data/{}", key), tensors[key].const_data_ptr(),
                        tensors[key].nbytes());
  }
  archive.writeEndOfFile();
  if (failure) {
    std::rethrow_exception(failure);
  }
  file.commit();
}

}  // namespace fovea

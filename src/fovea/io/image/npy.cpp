#include "fovea/io/image/npy.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <string>

#include "fovea/weights/tensor_bytes.h"

namespace fovea {
namespace {

std::string npy_header(at::IntArrayRef sizes) {
  constexpr std::size_t prefix_bytes = 10;
  constexpr std::size_t alignment = 64;
  std::string shape;
  for (const std::int64_t size : sizes) {
    shape += fmt::format("{},", size);
  }
  std::string text = fmt::format("{{'descr': '{}f4', 'fortran_order': False, 'shape': ({}), }}",
                                 std::endian::native == std::endian::little ? '<' : '>', shape);
  text.append(alignment - 1 - (prefix_bytes + text.size()) % alignment, ' ');
  text += '\n';
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

void append_as_float32(DurableFile& file, const at::Tensor& values) {
  constexpr std::int64_t piece_values = 1 << 20;
  if (values.numel() <= piece_values) {
    const at::Tensor piece = values.cpu().to(at::kFloat).contiguous();
    file.write(tensor_bytes(piece));
  } else if (values.size(0) == 1) {
    append_as_float32(file, values[0]);
  } else {
    const std::int64_t rows = piece_values / (values.numel() / values.size(0));
    for (const at::Tensor& part : values.split(std::max<std::int64_t>(rows, 1))) {
      append_as_float32(file, part);
    }
  }
}

}  // namespace

void write_npy(const Path& path, const at::Tensor& values) {
  DurableFile file(path);
  file.write(npy_header(values.sizes()));
  append_as_float32(file, values);
  file.commit();
}

}  // namespace fovea

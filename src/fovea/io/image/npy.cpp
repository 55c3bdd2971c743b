#include "fovea/io/image/npy.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <bit>
#include <string>

#include "fovea/io/image/tensor_pieces.h"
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

}  // namespace

void write_npy(const Path& path, const at::Tensor& values) {
  DurableFile file(path);
  file.write(npy_header(values.sizes()));
  for_each_piece(values, [&](const at::Tensor& piece) {
    const at::Tensor dense = piece.cpu().to(at::kFloat).contiguous();
    file.write(tensor_bytes(dense));
  });
  file.commit();
}

}  // namespace fovea

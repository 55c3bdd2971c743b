#include "fovea/io/image/npy.h"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>
#include <string>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/image_codecs.h"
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

/// What follows `'key':` in the header, up to `end`. Empty if it is not there.
std::string npy_entry(std::string_view header, std::string_view key, char end) {
  const std::size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos
             ? ""
             : trim(header.substr(colon + 1, header.find(end, colon) - colon - 1));
}

std::optional<at::ScalarType> npy_type(const std::string& code) {
  static const std::map<std::string, at::ScalarType> types = {
      {"f2", at::kHalf}, {"f4", at::kFloat},  {"f8", at::kDouble}, {"b1", at::kBool},
      {"i1", at::kChar}, {"i2", at::kShort},  {"i4", at::kInt},    {"i8", at::kLong},
      {"u1", at::kByte}, {"u2", at::kUInt16}, {"u4", at::kUInt32}, {"u8", at::kUInt64}};
  return types.contains(code) ? std::optional(types.at(code)) : std::nullopt;
}

std::vector<std::int64_t> npy_shape(std::string_view header, const std::string& name) {
  constexpr std::size_t kMostAxes = 32;
  const std::string text = npy_entry(header, "shape", ')');
  std::vector<std::int64_t> shape;
  for (const std::string& side : split(text.substr(text.empty() ? 0 : 1), ',')) {
    if (!trim(side).empty()) {
      shape.push_back(parse_integer(trim(side.substr(0, side.find('L')))).value_or(-1));
    }
  }
  if (!text.starts_with('(') || shape.size() > kMostAxes ||
      std::ranges::any_of(shape, [](std::int64_t side) { return side < 0; })) {
    throw InputError("{}: its header is damaged, and gives no shape", name);
  }
  return shape;
}

}  // namespace

at::Tensor NumpyArray::native(const at::Tensor& part) const {
  at::Tensor copy = part.clone(at::MemoryFormat::Contiguous);
  if (is_swapped) {
    copy = copy.view({-1, 1}).view(at::kByte).flip(1).view(part.scalar_type()).view(part.sizes());
  }
  // A file may hold any byte where a truth value belongs.
  copy = copy.scalar_type() == at::kBool ? copy.view(at::kByte) != 0 : copy;
  return copy.to(copy.scalar_type() == at::kDouble || copy.scalar_type() == at::kUInt64
                     ? at::kDouble
                 : copy.is_floating_point() ? at::kFloat
                                            : at::kLong);
}

NumpyArray parse_npy(std::string_view bytes, const std::shared_ptr<const void>& owner,
                     const std::string& name) {
  if (!bytes.starts_with("\x93NUMPY") || bytes.size() < 12) {
    throw InputError("{}: it has no signature of NumPy's; expected what numpy.save writes", name);
  }
  const int length_bytes = bytes[6] == 1 ? 2 : 4;
  const std::string_view header =
      bytes.substr(8 + length_bytes, number_at(bytes, 8, length_bytes, false));
  const std::string_view data = bytes.substr(8 + length_bytes + header.size());

  NumpyArray array{npy_shape(header, name), npy_entry(header, "descr", ',')};
  std::erase_if(array.type, [](char letter) { return letter == '\'' || letter == '"'; });
  const std::optional<at::ScalarType> type =
      npy_type(array.type.substr(array.type.empty() ? 0 : 1));
  if (!type) {
    return array;
  }
  auto needed = static_cast<double>(at::elementSize(*type));
  for (const std::int64_t side : array.shape) {
    needed *= static_cast<double>(std::max<std::int64_t>(side, 1));
  }
  if (needed > static_cast<double>(data.size())) {
    throw InputError(
        "{}: it is empty or cut short: the shape [{}] needs {:g} bytes, and {} are there", name,
        fmt::join(array.shape, ", "), needed, data.size());
  }
  array.is_swapped = array.type[0] == (std::endian::native == std::endian::little ? '>' : '<');
  std::vector<std::int64_t> strides(array.shape.size());
  const bool is_fortran = npy_entry(header, "fortran_order", ',').starts_with("True");
  std::int64_t stride = 1;
  for (std::size_t step = 0; step < strides.size(); ++step) {
    const std::size_t axis = is_fortran ? step : strides.size() - 1 - step;
    strides[axis] = std::exchange(stride, stride * array.shape[axis]);
  }
  // NumPy aligns its values, and other writers may not.
  const bool is_aligned =
      reinterpret_cast<std::uintptr_t>(data.data()) % at::elementSize(*type) == 0;
  const auto moved = std::make_shared<const std::string>(is_aligned ? std::string_view() : data);
  array.values = at::from_blob(
      const_cast<char*>(is_aligned ? data.data() : moved->data()), array.shape, strides,
      [owner, moved](void* /*data*/) {}, *type);
  return array;
}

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

#include "fovea/base/protobuf.h"

#include <bit>

namespace fovea::protobuf {
namespace {

static_assert(std::endian::native == std::endian::little);

enum WireType : std::uint8_t { kVarint = 0, kEightBytes = 1, kSized = 2, kFourBytes = 5 };

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) {
    bytes += static_cast<char>(value | 0x80U);
  }
  return bytes + static_cast<char>(value);
}

std::string field_key(int number, WireType type) { return varint((number * 8) + type); }

}  // namespace

std::string integer_field(int number, std::int64_t value) {
  return field_key(number, kVarint) + varint(value);
}

std::string float_field(int number, float value) {
  return field_key(number, kFourBytes) + raw_bytes(value);
}

std::string double_field(int number, double value) {
  return field_key(number, kEightBytes) + raw_bytes(value);
}

std::string bytes_field(int number, std::string_view bytes) {
  return (field_key(number, kSized) + varint(bytes.size())).append(bytes);
}

}  // namespace fovea::protobuf

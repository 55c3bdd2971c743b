// Writes the fields of Protocol Buffers' messages. A message is its fields, joined.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fovea::protobuf {

std::string integer_field(int number, std::int64_t value);
std::string float_field(int number, float value);
std::string double_field(int number, double value);
/// Text, raw bytes or another message.
std::string bytes_field(int number, std::string_view bytes);

/// Little-endian.
template <typename Number>
std::string raw_bytes(Number value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace fovea::protobuf

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "fovea/base/files/files.h"

namespace fovea {

/// XXH3, 64 bits: finds damage and change, not forgery. Chain parts through `seed`.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);
std::uint64_t file_checksum(const Path& path);

/// checksum() of bytes that arrive in pieces.
class RunningChecksum {
 public:
  RunningChecksum();
  RunningChecksum(const RunningChecksum&) = delete;
  RunningChecksum& operator=(const RunningChecksum&) = delete;
  ~RunningChecksum();

  void add(std::string_view bytes);
  std::uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline constexpr std::size_t kChecksumDigits = 16;

/// Sixteen hexadecimal digits.
std::string checksum_text(std::uint64_t value);

}  // namespace fovea

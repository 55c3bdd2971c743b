#if FOVEA_HAS_HDF5

#include <hdf5.h>

#include <algorithm>
#include <span>
#include <vector>

#include "fovea/io/hdf5_library.h"

namespace fovea {
namespace {

constexpr H5Z_filter_t kLzfFilter = 32000;

/// Each token is a run of literal bytes, or a copy of earlier output. Empty if it is damaged.
std::vector<unsigned char> expand_lzf(std::span<const unsigned char> packed) {
  std::vector<unsigned char> plain;
  while (!packed.empty()) {
    const std::size_t token = packed[0];
    const std::size_t kind = token >> 5;
    const std::size_t token_size = kind == 0 ? token + 2 : (kind == 7 ? 3 : 2);
    if (token_size > packed.size()) {
      return {};
    }
    if (kind == 0) {
      plain.insert(plain.end(), packed.data() + 1, packed.data() + token_size);
    } else {
      const std::size_t length = kind + 2 + (kind == 7 ? packed[1] : 0);
      const std::size_t distance = ((token & 31U) << 8) + packed[token_size - 1] + 1;
      if (distance > plain.size()) {
        return {};
      }
      // Byte by byte, as a copy may overlap what it writes.
      const std::size_t start = plain.size();
      plain.resize(start + length);
      for (std::size_t place = start; place < plain.size(); ++place) {
        plain[place] = plain[place - distance];
      }
    }
    packed = packed.subspan(token_size);
  }
  return plain;
}

/// Replaces `buffer` and gives the new number of bytes, or 0 for failure.
std::size_t run_lzf_filter(unsigned flags, std::size_t setting_count, const unsigned* settings,
                           std::size_t size, std::size_t* capacity, void** buffer) noexcept {
  if ((flags & H5Z_FLAG_REVERSE) == 0) {
    return 0;
  }
  const auto plain = expand_lzf({static_cast<const unsigned char*>(*buffer), size});
  // The third setting is the size of a whole chunk.
  const bool too_short = plain.empty() || (setting_count >= 3 && plain.size() < settings[2]);
  void* result = too_short ? nullptr : H5allocate_memory(plain.size(), false);
  if (result == nullptr) {
    return 0;
  }
  std::ranges::copy(plain, static_cast<unsigned char*>(result));
  H5free_memory(*buffer);
  *buffer = result;
  *capacity = plain.size();
  return plain.size();
}

}  // namespace

void register_lzf_filter() {
  static const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzfFilter,    0, 1, "lzf", nullptr,
                                   nullptr,          run_lzf_filter};
  [[maybe_unused]] static const herr_t registered = H5Zregister(&filter);
}

}  // namespace fovea

#endif

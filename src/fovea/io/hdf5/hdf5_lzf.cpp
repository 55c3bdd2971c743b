#if FOVEA_HAS_HDF5

#include <hdf5.h>

#include <algorithm>

#include "fovea/io/hdf5/hdf5_library.h"
#include "fovea/io/hdf5/lzf.h"

namespace fovea {
namespace {

constexpr H5Z_filter_t kLzfFilter = 32000;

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

#include <hdf5.h>
#include <liblzf/lzf.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "fovea/io/hdf5/hdf5_library.h"

namespace fovea {
namespace {

constexpr H5Z_filter_t kLzfFilter = 32000;
/// Three bytes stand for at most 264.
constexpr std::size_t kBestLzfRatio = 88;
constexpr std::size_t kMostLzfBytes = std::numeric_limits<unsigned>::max();

/// Replaces `buffer` and gives the new number of bytes, or 0 for failure.
std::size_t run_lzf_filter(unsigned flags, std::size_t setting_count, const unsigned* settings,
                           std::size_t size, std::size_t* capacity, void** buffer) noexcept {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || size == 0 || size > kMostLzfBytes) {
    return 0;
  }
  // The third setting is the size of a whole chunk. An earlier filter may have added to that.
  const std::size_t chunk = setting_count >= 3 ? settings[2] : 0;
  const std::size_t most = std::min(size * kBestLzfRatio, kMostLzfBytes);
  for (std::size_t room = std::clamp(chunk, size, most);; room = std::min(2 * room, most)) {
    void* plain = H5allocate_memory(room, false);
    if (plain == nullptr) {
      return 0;
    }
    const std::size_t used =
        lzf_decompress(*buffer, static_cast<unsigned>(size), plain, static_cast<unsigned>(room));
    if (used > 0 && used >= chunk) {
      H5free_memory(*buffer);
      *buffer = plain;
      *capacity = room;
      return used;
    }
    const bool lacks_room = used == 0 && errno == E2BIG && room < most;
    H5free_memory(plain);
    if (!lacks_room) {
      return 0;
    }
  }
}

}  // namespace

void register_lzf_filter() {
  static const H5Z_class2_t filter{H5Z_CLASS_T_VERS, kLzfFilter,    0, 1, "lzf", nullptr,
                                   nullptr,          run_lzf_filter};
  [[maybe_unused]] static const herr_t registered = H5Zregister(&filter);
}

}  // namespace fovea

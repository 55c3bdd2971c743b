#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <new>

#include "fovea/base/error.h"
#include "fovea/io/dicom/frame_codecs.h"

namespace fovea {

std::string inflate_raw(std::string_view bytes, std::size_t limit) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
  if (!inflater) {
    throw std::bad_alloc();
  }
  // The stream does not say how long it is, and libdeflate unpacks it in one go.
  for (std::size_t room = std::max<std::size_t>(4 * bytes.size(), 1 << 16);; room *= 2) {
    std::string plain(std::min(room, limit), '\0');
    std::size_t used = 0;
    const libdeflate_result result = libdeflate_deflate_decompress(
        inflater.get(), bytes.data(), bytes.size(), plain.data(), plain.size(), &used);
    if (result == LIBDEFLATE_SUCCESS) {
      plain.resize(used);
      return plain;
    }
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
      throw InputError("truncated or damaged: the deflated data do not unpack");
    }
    if (room >= limit) {
      throw InputError("the deflated data unpack to more than the limit of {} MB", limit >> 20U);
    }
  }
}

}  // namespace fovea

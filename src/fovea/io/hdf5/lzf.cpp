#include "fovea/io/hdf5/lzf.h"

namespace fovea {

// Each token is a run of literal bytes, or a copy of earlier output.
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

}  // namespace fovea

#pragma once

#include <span>
#include <vector>

namespace fovea {

/// Undoes the LZF compression that h5py offers. Empty if `packed` is damaged.
std::vector<unsigned char> expand_lzf(std::span<const unsigned char> packed);

}  // namespace fovea

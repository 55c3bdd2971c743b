#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fovea::detect {

using ClassNames = std::vector<std::string>;

/// One word, as label lines and result files need it: "storage tank" becomes "storage-tank".
std::string class_word(std::string_view name);
/// Equal for names that differ only in letter case, or in spaces, underscores and hyphens.
std::string class_key(std::string_view name);

/// The classes of DOTA v1.0, v1.5 or v2.0, by their count of 15, 16 or 18; otherwise empty.
ClassNames dota_classes(std::size_t count);

/// A list that a user gave: names, or one of "dota-v1.0", "dota-v1.5" and "dota-v2.0".
/// Throws InputError if a name is empty or repeated.
ClassNames resolve_classes(const ClassNames& given);

/// DOTA's classes in DOTA's order, and after them any others by name.
ClassNames in_usual_order(ClassNames names);

}  // namespace fovea::detect

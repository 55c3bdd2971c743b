#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/json/json_fields.h"
#include "fovea/weights/state_dict.h"

namespace fovea::diffusion {

inline constexpr std::int64_t kMostLabels = 10'000;
inline constexpr std::int64_t kMostChannels = 256;

/// The sizes of a U-Net. The defaults are those of the full network.
struct UNetSizes {
  std::int64_t condition_channels = 1;
  std::int64_t target_channels = 1;
  /// Rows of the label table. Imported weights may have none.
  std::int64_t labels = 3;
  std::int64_t width = 128;
  /// Level L is `width * multipliers[L]` wide, and has half the sides of the one before.
  std::vector<std::int64_t> multipliers = {1, 1, 2, 2, 4, 4};
  std::int64_t blocks = 2;
  /// The middle always has attention, too.
  std::vector<std::int64_t> attention_levels = {2};
  std::int64_t norm_groups = 32;
  double dropout = 0;

  std::int64_t levels() const { return std::ssize(multipliers); }
  bool attends_at(std::int64_t level) const;
  /// A field's side once it is padded so that every level can halve it.
  std::int64_t padded(std::int64_t side) const;
};

/// Throws InputError for sizes that make no network, or an absurdly large one.
void require_valid(const UNetSizes& sizes);

void visit(UNetSizes& sizes, const auto& field) {
  field("condition_channels", sizes.condition_channels);
  field("target_channels", sizes.target_channels);
  field("labels", sizes.labels);
  field("width", sizes.width);
  field("multipliers", sizes.multipliers);
  field("blocks", sizes.blocks);
  field("attention_levels", sizes.attention_levels);
  field("norm_groups", sizes.norm_groups);
  field("dropout", sizes.dropout);
}

/// Widths, depth, attention and labels as the names and shapes of `weights` show them. They do not
/// show the groups, so those are 32 where the width allows. `source` starts an error's message.
UNetSizes sizes_of_weights(const StateDict& weights, const std::string& source);

}  // namespace fovea::diffusion

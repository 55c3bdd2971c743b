#include "fovea/tasks/classify/data/channels.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace fovea::classify {
namespace {

bool is_grey_or_rgb(const ImageFacts& facts) {
  return colour_channels(facts) == 1 || colour_channels(facts) == 3;
}

/// A cut-out is opaque or clear, but for its edge. A band of data is mostly in between.
bool alpha_holds_data(const Image& image) {
  constexpr std::int64_t kSampledSide = 256;
  const std::int64_t step = 1 + (std::min(image.height(), image.width()) / kSampledSide);
  const at::Tensor alpha = image.pixels[image.frames() / 2]
                               .select(2, image.channels() - 1)
                               .slice(0, 0, image.height(), step)
                               .slice(1, 0, image.width(), step)
                               .to(at::kFloat);
  const at::Tensor opaque = alpha.eq(alpha.max());
  const at::Tensor between = alpha.ne(alpha.min()).logical_and(opaque.logical_not());
  return between.sum().gt(opaque.sum()).item<bool>();
}

bool has_opaque_alpha(const ImageFacts& facts) {
  return facts.full_scale > 0 &&
         facts.sums.back() == facts.full_scale * static_cast<double>(facts.counts.back());
}

/// Writers tag any fourth band as alpha, so only its values tell. A few images stand for all.
Findings dropped_alpha(const Study& study, Indices indices) {
  constexpr std::size_t kMostLooks = 32;
  std::erase_if(indices, [&](std::int64_t index) {
    const ImageFacts& facts = study[index].facts();
    return !facts.has_alpha || !is_grey_or_rgb(facts) || has_opaque_alpha(facts);
  });
  const std::size_t looks = std::min(indices.size(), kMostLooks);
  for (std::size_t look = 0; look < looks; ++look) {
    const std::int64_t index = indices[look * indices.size() / looks];
    if (alpha_holds_data(study.image(index))) {
      return {{FindingKind::left_out,
               Severity::warning,
               fmt::format("{0}: its band {1} is tagged as alpha and is left out, but it seems to "
                           "hold data, as it may in {2} more images; a model that is trained with "
                           "--channels {1} reads it",
                           study[index].place(), study[index].facts().channels, indices.size() - 1),
               {study[index].name}}};
    }
  }
  return {};
}

}  // namespace

Findings channel_findings(const Study& study, const Indices& indices, std::int64_t channels) {
  // Where the last channel is a stain or a band, an opaque alpha cannot stand in for it.
  const bool reads_bands = std::ranges::any_of(indices, [&](std::int64_t index) {
    return colour_channels(study[index].facts()) == channels &&
           !is_grey_or_rgb(study[index].facts());
  });
  Findings findings;
  std::vector<std::string> filled_up;
  for (const std::int64_t index : indices) {
    const ImageFacts& facts = study[index].facts();
    if (facts.channels == channels) {
      continue;
    }
    if (!is_grey_or_rgb(facts) || channels > 4 || reads_bands) {
      findings.push_back({FindingKind::unsuited,
                          Severity::error,
                          fmt::format("{}: has {} channels, but the network reads {}",
                                      study[index].place(), facts.channels, channels),
                          {study[index].name}});
    } else if (channels % 2 == 0 && !facts.has_alpha) {
      filled_up.push_back(study[index].name);
    }
  }
  if (!filled_up.empty()) {
    findings.push_back(
        {FindingKind::unsuited, Severity::warning,
         fmt::format("the network reads {} channels, and {} images, such as {}, lack "
                     "the last; it is filled with white, which suits only alpha",
                     channels, filled_up.size(), filled_up.front()),
         filled_up});
  }
  if (channels == 1 || channels == 3) {
    append(findings, dropped_alpha(study, indices));
  }
  return findings;
}

std::int64_t usual_channels(const Study& study) {
  std::map<std::int64_t, std::int64_t> counts = {{3, 0}};
  for (const Case& listed : study.cases) {
    ++counts[is_grey_or_rgb(listed.facts()) ? 3 : listed.facts().channels];
  }
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

}  // namespace fovea::classify

#include "fovea/io/dicom/series/dicom_stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "fovea/base/text/text.h"
#include "fovea/io/dicom/series/dicom_phase.h"

namespace fovea {
namespace {

using SliceNumbers = std::vector<std::size_t>;

bool is_same_plane(const std::optional<SlicePlane>& one, const std::optional<SlicePlane>& other) {
  constexpr double kCosineOfHalfADegree = 0.99996;
  const auto is_parallel = [&](std::size_t axis) {
    const Vector3& first = (*one)[axis];
    const Vector3& second = (*other)[axis];
    return dot(first, second) > kCosineOfHalfADegree * length(first) * length(second);
  };
  return one && other ? is_parallel(0) && is_parallel(1) : !one && !other;
}

std::string plane_name(const std::optional<SlicePlane>& plane) {
  if (!plane) {
    return "no orientation";
  }
  const Vector3 normal = cross((*plane)[0], (*plane)[1]);
  constexpr std::array kNames{"sagittal", "coronal", "axial"};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (std::abs(normal[axis]) > 0.9) {
      return kNames[axis];
    }
  }
  return "oblique";
}

std::string with_distinction(const std::string& earlier, const std::string& more) {
  return earlier.empty() ? more : earlier + ", " + more;
}

/// Sorts "9" before "10", also in each part of "2\9".
using TraitOrder = std::vector<std::pair<double, std::string>>;

TraitOrder trait_order(const std::string& value) {
  TraitOrder order;
  for (std::string& part : split(value, '\\')) {
    const double number = parse_real(part).value_or(0);
    order.emplace_back(std::isnan(number) ? 0 : number, std::move(part));
  }
  return order;
}

class StackFinder {
 public:
  explicit StackFinder(std::span<const DicomInfo> slices) : slices_(slices) {}

  void add_series(SliceNumbers members) {
    std::ranges::stable_sort(members, {}, [&](std::size_t slice) { return position(slice); });
    const std::vector<SliceNumbers> views = by_view(members);
    const auto planes = std::ranges::count_if(
        views, [&](const SliceNumbers& view) { return !slices_[view[0]].is_localizer; });
    for (const SliceNumbers& view : views) {
      const DicomInfo& first = slices_[view[0]];
      add_phases({view, first.is_localizer ? "localizer"
                        : planes > 1       ? plane_name(first.plane)
                                           : ""});
    }
  }

  std::vector<SliceStack> take() { return std::move(stacks_); }

 private:
  double position(std::size_t slice) const { return slices_[slice].position.value_or(0); }

  std::vector<SliceNumbers> by_view(const SliceNumbers& members) const {
    // Bounds the search in a series whose every slice has another angle.
    constexpr std::ptrdiff_t kViewsCompared = 256;
    std::vector<SliceNumbers> views;
    for (const std::size_t slice : members) {
      const DicomInfo& own = slices_[slice];
      const auto found = std::find_if(views.end() - std::min(std::ssize(views), kViewsCompared),
                                      views.end(), [&](const SliceNumbers& view) {
                                        const DicomInfo& first = slices_[view[0]];
                                        return first.is_localizer == own.is_localizer &&
                                               is_same_plane(first.plane, own.plane);
                                      });
      (found == views.end() ? views.emplace_back() : *found).push_back(slice);
    }
    return views;
  }

  std::vector<SliceNumbers> by_position(const SliceNumbers& members) const {
    std::vector<SliceNumbers> levels;
    for (const std::size_t slice : members) {
      const bool is_new =
          levels.empty() || position(slice) - position(levels.back().back()) > kSamePosition;
      (is_new ? levels.emplace_back() : levels.back()).push_back(slice);
    }
    return levels;
  }

  const std::vector<std::string>& traits(std::size_t slice) {
    const auto [entry, is_new] = traits_.try_emplace(slice);
    if (is_new) {
      entry->second = phase_values(slices_[slice].phase);
    }
    return entry->second;
  }

  /// Phases show the same anatomy. Values that follow each other along the series, as the
  /// acquisitions of a step-and-shoot CT do, are no phases.
  bool add_by_trait(const SliceStack& stack, std::size_t trait, std::size_t fewest_slices) {
    std::map<std::string, SliceNumbers> parts;
    for (const std::size_t slice : stack.slices) {
      parts[traits(slice)[trait]].push_back(slice);
    }
    double start = -std::numeric_limits<double>::infinity();
    double end = std::numeric_limits<double>::infinity();
    std::map<TraitOrder, std::string> values;
    for (const auto& [value, part] : parts) {
      if (part.size() < fewest_slices) {
        return false;
      }
      start = std::max(start, position(part.front()));
      end = std::min(end, position(part.back()));
      values[trait_order(value)] = value;
    }
    if (parts.size() == 1 || start > end + kSamePosition) {
      return false;
    }
    for (const auto& [order, value] : values) {
      const std::string name =
          fmt::format("{} {}", phase_trait_name(trait), value.empty() ? "not given" : value);
      add_phases({parts[value], with_distinction(stack.distinction, name)});
    }
    return true;
  }

  /// For times that differ from slice to slice: each position's first image is of the first phase.
  bool add_by_rank(const SliceStack& stack, const std::vector<SliceNumbers>& levels) {
    std::vector<SliceNumbers> phases(levels.front().size());
    for (const SliceNumbers& level : levels) {
      std::map<std::vector<TraitOrder>, std::size_t> ranked;
      for (const std::size_t slice : level) {
        std::vector<TraitOrder> order;
        std::ranges::transform(traits(slice), std::back_inserter(order), trait_order);
        ranked.emplace(std::move(order), slice);
      }
      if (level.size() != phases.size() || ranked.size() != phases.size()) {
        return false;
      }
      auto phase = phases.begin();
      for (const auto& [order, slice] : ranked) {
        (phase++)->push_back(slice);
      }
    }
    for (std::size_t phase = 0; phase < phases.size(); ++phase) {
      stacks_.push_back(
          {phases[phase], with_distinction(stack.distinction, fmt::format("phase {}", phase + 1))});
    }
    return true;
  }

  void add_phases(const SliceStack& stack) {
    const std::vector<SliceNumbers> levels = by_position(stack.slices);
    const bool repeats = levels.size() < stack.slices.size();
    std::vector<double> positions(stack.slices.size());
    std::ranges::transform(stack.slices, positions.begin(),
                           [&](std::size_t slice) { return position(slice); });
    const std::size_t tried = repeats || !are_evenly_spaced(positions)
                                  ? traits(stack.slices[0]).size()
                                  : kDecisivePhaseTraits;
    for (std::size_t trait = 0; trait < tried; ++trait) {
      if (add_by_trait(stack, trait, repeats ? 1 : 2)) {
        return;
      }
    }
    if (!repeats || !add_by_rank(stack, levels)) {
      stacks_.push_back(stack);
    }
    traits_.clear();
  }

  std::span<const DicomInfo> slices_;
  /// Of the slices at hand.
  std::map<std::size_t, std::vector<std::string>> traits_;
  std::vector<SliceStack> stacks_;
};

}  // namespace

bool are_slices(std::span<const DicomInfo> frames) {
  return std::ranges::any_of(frames, [&](const DicomInfo& frame) {
    return std::abs(frame.position.value_or(0) - frames[0].position.value_or(0)) > kSamePosition ||
           !is_same_plane(frame.plane, frames[0].plane);
  });
}

bool are_evenly_spaced(const std::vector<double>& positions) {
  if (positions.size() < 3) {
    return true;
  }
  // Some scanners round positions to a tenth of a millimetre.
  constexpr double kRounding = 0.1;
  const double step =
      (positions.back() - positions.front()) / static_cast<double>(positions.size() - 1);
  const double slack = std::min(0.15 * step, std::max(0.01 * step, kRounding));
  for (std::size_t index = 0; index < positions.size(); ++index) {
    if (std::abs(positions[index] - positions[0] - (step * static_cast<double>(index))) > slack) {
      return false;
    }
  }
  return true;
}

std::vector<SliceStack> find_stacks(std::span<const DicomInfo> slices) {
  std::map<std::string_view, std::size_t> numbers;
  std::vector<SliceNumbers> series;
  for (std::size_t slice = 0; slice < slices.size(); ++slice) {
    const auto [entry, is_new] = numbers.try_emplace(slices[slice].series, series.size());
    (is_new ? series.emplace_back() : series[entry->second]).push_back(slice);
  }
  StackFinder finder(slices);
  for (SliceNumbers& members : series) {
    finder.add_series(std::move(members));
  }
  return finder.take();
}

}  // namespace fovea

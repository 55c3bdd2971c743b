#include "fovea/io/hdf5/sample_axis.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::int64_t kFewChannels = 4;

bool has_axis(const Hdf5Variable& variable, std::int64_t axis) {
  return axis >= -std::ssize(variable.shape) && axis < std::ssize(variable.shape);
}

[[noreturn]] void refuse_sample_axis(const Path& file, const Hdf5Variable& variable,
                                     const std::string& cause) {
  throw InputError("{}: '{}' is {}{}, {}; expected --sample-axis first or last", file.string(),
                   variable.name, fmt::join(variable.shape, " x "),
                   variable.is_reversed ? " in MATLAB" : "", cause);
}

void require_given_axis(const Path& file, const Hdf5Variable& variable, std::int64_t axis) {
  if (!has_axis(variable, axis)) {
    refuse_sample_axis(file, variable, fmt::format("and has no axis {}, counted from 0", axis));
  }
  if (variable.is_reversed && axis == 1) {
    refuse_sample_axis(file, variable, "where axis 1 could mean the first or the second");
  }
}

}  // namespace

std::optional<std::int64_t> parse_sample_axis(const std::string& text) {
  if (text == "auto" || text == "none") {
    return std::nullopt;
  }
  const std::optional<std::int64_t> axis = parse_integer(text);
  if (!axis && text != "first" && text != "last") {
    throw InputError("--sample-axis: '{}' is not auto, first, last, none, or a number from 0",
                     text);
  }
  return axis.value_or(text == "first" ? 0 : -1);
}

std::int64_t find_sample_axis(const Path& file, const std::vector<Hdf5Variable>& variables,
                              const SampleAxisClues& clues) {
  if (const std::optional<std::int64_t> given = parse_sample_axis(clues.given)) {
    for (const Hdf5Variable& variable : variables) {
      require_given_axis(file, variable, *given);
    }
    return *given;
  }
  using Test = std::function<bool(const Hdf5Variable&, std::int64_t axis)>;
  const auto holds = [&](const Test& test, std::int64_t axis) {
    return std::ranges::all_of(variables, [&](const auto& one) { return test(one, axis); });
  };
  std::optional<std::int64_t> usual = parse_sample_axis(clues.usual);
  if (usual && !holds(has_axis, *usual)) {
    usual.reset();
  }
  if (usual.value_or(0) == 0 && std::ranges::none_of(variables, &Hdf5Variable::is_reversed)) {
    return 0;
  }
  const std::int64_t other = usual.value_or(0) != 0 ? *usual : -1;
  // The one of the two that passes the test.
  const auto verdict = [&](const Test& test) -> std::optional<std::int64_t> {
    const bool first = holds(test, 0);
    return first == holds(test, other) ? std::nullopt : std::optional(first ? 0 : other);
  };
  const auto length = [](const Hdf5Variable& variable, std::int64_t axis) {
    return variable.shape[axis_from_start(variable, axis)];
  };
  const auto sides = [](const Hdf5Variable& variable, std::int64_t axis) {
    const std::vector<std::int64_t> shape = field_shape(variable, axis);
    return std::vector(shape.end() - 2, shape.end());
  };

  const std::vector<Test> facts = {
      [&](const auto& one, auto axis) { return length(one, axis) == length(variables[0], axis); },
      [&](const auto& one, auto axis) { return length(one, axis) == clues.count; },
      [&](const auto& one, auto axis) { return sides(one, axis) == clues.size; }};
  for (const Test& fact : facts) {
    if (const std::optional<std::int64_t> axis = verdict(fact)) {
      return *axis;
    }
  }
  // These only make one likely, so they must agree.
  const std::vector<Test> habits = {
      [&](const auto& /*one*/, auto axis) { return axis == usual; },
      [&](const auto& one, auto axis) { return sides(one, axis)[0] == sides(one, axis)[1]; },
      [&](const auto& one, auto axis) {
        return one.shape.size() < 4 || field_shape(one, axis)[0] <= kFewChannels;
      }};
  std::set<std::int64_t> likely;
  for (const Test& habit : habits) {
    if (const std::optional<std::int64_t> axis = verdict(habit)) {
      likely.insert(*axis);
    }
  }
  if (likely.size() != 1) {
    refuse_sample_axis(file, variables[0], "and its samples could lie along either end");
  }
  return *likely.begin();
}

std::vector<std::int64_t> field_axes(const Hdf5Variable& variable,
                                     std::optional<std::int64_t> sample_axis) {
  const std::int64_t rank = std::ssize(variable.shape);
  const std::int64_t samples = sample_axis ? axis_from_start(variable, *sample_axis) : -1;
  std::vector<std::int64_t> axes;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (axis != samples) {
      axes.push_back(axis);
    }
  }
  if (axes.size() == 3 && (variable.is_reversed || samples == rank - 1)) {
    const std::int64_t front = variable.shape[axes[0]];
    const std::int64_t middle = variable.shape[axes[1]];
    const std::int64_t back = variable.shape[axes[2]];
    // Two equal neighbours are a square field; otherwise the channels are the shorter end.
    const bool channels_last = front == back                       ? samples != 0
                               : front == middle || middle == back ? front == middle
                                                                   : back < front;
    std::ranges::rotate(axes, axes.begin() + (channels_last ? 2 : 0));
  }
  return axes;
}

std::vector<std::int64_t> field_shape(const Hdf5Variable& variable,
                                      std::optional<std::int64_t> sample_axis) {
  std::vector<std::int64_t> shape = field_axes(variable, sample_axis);
  for (std::int64_t& axis : shape) {
    axis = variable.shape[axis];
  }
  return shape;
}

std::int64_t axis_from_start(const Hdf5Variable& variable, std::int64_t axis) {
  return axis < 0 ? axis + std::ssize(variable.shape) : axis;
}

}  // namespace fovea

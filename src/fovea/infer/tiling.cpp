#include "fovea/infer/tiling.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "fovea/infer/windows.h"

namespace fovea::infer {
namespace {

/// A stretch of an axis of the output to which the same windows contribute.
struct Piece {
  Span span;
  /// This window's share of each position; undefined where no other window contributes.
  at::Tensor shares;
  bool is_finished = true;
};

struct AxisWindow {
  /// In input pixels. It reaches beyond both ends of an axis that is padded.
  Span read;
  std::vector<Piece> pieces;
};

using AxisWindows = std::vector<AxisWindow>;

std::int64_t quotient_rounded_up(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

AxisWindows cropped_windows(std::int64_t length, std::int64_t largest, std::int64_t overlap,
                            std::int64_t scale) {
  const std::int64_t count = std::ssize(window_origins(length, largest, overlap));
  if (count == 1) {
    return {{.read = {0, length}, .pieces = {{.span = {0, scale * length}}}}};
  }
  const std::int64_t size = quotient_rounded_up(length - overlap, count) + overlap;
  const std::vector<std::int64_t> origins = window_origins(length, size, overlap);
  AxisWindows windows;
  std::int64_t begin = 0;
  for (std::size_t index = 0; index < origins.size(); ++index) {
    const std::int64_t end =
        index + 1 < origins.size() ? (origins[index] + size + origins[index + 1]) / 2 : length;
    windows.push_back({.read = {origins[index], origins[index] + size},
                       .pieces = {{.span = {scale * begin, scale * end}}}});
    begin = end;
  }
  return windows;
}

/// A Gaussian over several axes is the product of one along each, and so are the windows' shares.
AxisWindows blended_windows(std::int64_t length, std::int64_t size, std::int64_t overlap,
                            std::int64_t scale) {
  const std::vector<std::int64_t> origins = even_window_origins(length, size, overlap);
  if (origins.size() == 1) {
    const std::int64_t margin = (size - length) / 2;
    return {{.read = {-margin, size - margin}, .pieces = {{.span = {0, scale * length}}}}};
  }
  const std::int64_t side = scale * size;
  const at::Tensor bell = window_weights(side);
  const at::Tensor total = at::zeros({scale * length}, at::kDouble);
  std::set<std::int64_t> cuts;
  for (const std::int64_t origin : origins) {
    total.narrow(0, scale * origin, side).add_(bell);
    cuts.insert({scale * origin, scale * origin + side});
  }
  AxisWindows windows;
  for (std::size_t index = 0; index < origins.size(); ++index) {
    const std::int64_t start = scale * origins[index];
    const std::int64_t next = scale * (index + 1 < origins.size() ? origins[index + 1] : length);
    const at::Tensor shares = bell / total.narrow(0, start, side);
    AxisWindow window{.read = {origins[index], origins[index] + size}};
    for (auto cut = cuts.find(start); *cut < start + side; ++cut) {
      const Span span{*cut, *std::next(cut)};
      window.pieces.push_back({.span = span,
                               .shares = shares.narrow(0, span.begin - start, span.length()),
                               .is_finished = span.end <= next});
    }
    windows.push_back(std::move(window));
  }
  return windows;
}

AxisWindows windows_along(const Tiling& tiling, std::size_t axis, std::int64_t length) {
  const auto place = tiling.seam == Seam::crop ? cropped_windows : blended_windows;
  return place(length, tiling.size.at(axis), tiling.overlap.at(axis), tiling.scale);
}

/// Those that contribute to `wanted`, with no more than that.
AxisWindows windows_within(const AxisWindows& windows, const Span& wanted) {
  AxisWindows kept;
  for (const AxisWindow& window : windows) {
    AxisWindow cut{.read = window.read};
    for (const Piece& piece : window.pieces) {
      const Span span{std::max(piece.span.begin, wanted.begin),
                      std::min(piece.span.end, wanted.end)};
      if (span.length() > 0) {
        const std::int64_t skipped = span.begin - piece.span.begin;
        cut.pieces.push_back(
            {span,
             piece.shares.defined() ? piece.shares.narrow(0, skipped, span.length()) : piece.shares,
             piece.is_finished});
      }
    }
    if (!cut.pieces.empty()) {
      kept.push_back(std::move(cut));
    }
  }
  return kept;
}

/// Calls `visit` with one element of each list, in every combination; the last changes fastest.
template <typename Element, typename Visit>
void for_each_combination(const std::vector<std::vector<Element>>& lists, const Visit& visit) {
  std::int64_t count = 1;
  for (const std::vector<Element>& list : lists) {
    count *= std::ssize(list);
  }
  std::vector<Element> chosen(lists.size());
  for (std::int64_t combination = 0; combination < count; ++combination) {
    std::int64_t rest = combination;
    for (std::size_t list = lists.size(); list-- > 0;) {
      chosen[list] = lists[list][rest % std::ssize(lists[list])];
      rest /= std::ssize(lists[list]);
    }
    visit(chosen);
  }
}

at::Tensor read_window(const at::Tensor& input, const std::vector<AxisWindow>& window) {
  at::Tensor values = input;
  std::vector<std::int64_t> padding;
  std::int64_t axis = -1;
  for (auto along = window.rbegin(); along != window.rend(); ++along, --axis) {
    const auto [begin, end] = along->read;
    padding.push_back(std::max<std::int64_t>(-begin, 0));
    padding.push_back(std::max<std::int64_t>(end - input.size(axis), 0));
    values = values.slice(axis, std::max<std::int64_t>(begin, 0), end);
  }
  return std::ranges::max(padding) > 0 ? at::constant_pad_nd(values, padding) : values;
}

/// The window's contribution to the part of the output where `pieces` meet.
at::Tensor contribution(const at::Tensor& output, const std::vector<AxisWindow>& window,
                        const std::vector<Piece>& pieces, std::int64_t scale) {
  at::Tensor values = output;
  at::Tensor shares;
  for (std::size_t position = 0; position < pieces.size(); ++position) {
    const Piece& piece = pieces[position];
    const std::int64_t axis = static_cast<std::int64_t>(position) - std::ssize(pieces);
    values = values.narrow(axis, piece.span.begin - scale * window[position].read.begin,
                           piece.span.length());
    if (piece.shares.defined()) {
      std::vector<std::int64_t> shape(pieces.size(), 1);
      shape[position] = -1;
      shares = shares.defined() ? shares * piece.shares.view(shape) : piece.shares.view(shape);
    }
  }
  return shares.defined() ? values * shares.to(values.options()) : values;
}

}  // namespace

at::Tensor part_of(const at::Tensor& values, const Region& region) {
  at::Tensor part = values;
  std::int64_t axis = -std::ssize(region);
  for (const Span& span : region) {
    part = part.narrow(axis++, span.begin, span.length());
  }
  return part;
}

void run_tiled(const DenseModel& model, const Tiling& tiling, const at::Tensor& input,
               const PartSink& sink, const Region& wanted) {
  const at::IntArrayRef lengths = input.sizes().slice(input.dim() - tiling.size.size());
  std::vector<AxisWindows> axes(lengths.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis] = windows_along(tiling, axis, lengths[axis]);
    if (!wanted.empty()) {
      axes[axis] = windows_within(axes[axis], wanted[axis]);
    }
  }
  // The sums of the parts that wait for more windows, by their first corner.
  std::map<std::vector<std::int64_t>, at::Tensor> waiting;
  for_each_combination(axes, [&](const std::vector<AxisWindow>& window) {
    const at::Tensor output = model(read_window(input, window));
    std::vector<std::vector<Piece>> own(window.size());
    std::ranges::transform(window, own.begin(), &AxisWindow::pieces);
    for_each_combination(own, [&](const std::vector<Piece>& pieces) {
      Region region(pieces.size());
      std::ranges::transform(pieces, region.begin(), &Piece::span);
      std::vector<std::int64_t> corner(pieces.size());
      std::ranges::transform(region, corner.begin(), &Span::begin);
      const at::Tensor added = contribution(output, window, pieces, tiling.scale);
      at::Tensor& sum = waiting[corner];
      sum = sum.defined() ? sum.add_(added) : added;
      if (std::ranges::all_of(pieces, &Piece::is_finished)) {
        sink(region, sum);
        waiting.erase(corner);
      }
    });
  });
}

DenseModel tiled(DenseModel model, Tiling tiling) {
  return [model = std::move(model), tiling = std::move(tiling)](const at::Tensor& input) {
    at::Tensor whole;
    run_tiled(model, tiling, input, [&](const Region& region, const at::Tensor& values) {
      if (!whole.defined()) {
        std::vector<std::int64_t> shape = values.sizes().vec();
        for (std::int64_t axis = -std::ssize(region); axis < 0; ++axis) {
          shape[values.dim() + axis] = tiling.scale * input.size(axis);
        }
        if (values.sizes() == shape) {
          whole = values;
          return;
        }
        whole = values.new_empty(shape);
      }
      part_of(whole, region).copy_(values);
    });
    return whole;
  };
}

std::int64_t window_count(const Tiling& tiling, const std::vector<std::int64_t>& lengths) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    count *= std::ssize(windows_along(tiling, axis, lengths[axis]));
  }
  return count;
}

at::Tensor window_weights(std::int64_t side) {
  // It peaks on a pixel, as nnU-Net's does, whose masks an imported model must give.
  const at::Tensor offsets = at::arange(side, at::kDouble) - (side / 2);
  return ((offsets * 8 / side).square() / -2).exp();
}

}  // namespace fovea::infer

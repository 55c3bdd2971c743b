#include "fovea/tasks/denoise/task.h"

#include <ATen/ATen.h>

#include "fovea/data/batch/parallel.h"
#include "fovea/infer/symmetries.h"
#include "fovea/tasks/denoise/blind_spots.h"

namespace fovea::denoise {
namespace {

constexpr std::int64_t kValidationPatches = 128;

/// For standardised values [slices, height, width]. Without it the noisiest targets would drown the
/// gradient, though a decibel counts the same in each.
double weight_by_noise(const at::Tensor& values) {
  constexpr double kLeastRoughness = 0.1;
  const at::Tensor plane = values[values.size(0) / 2];
  const double roughness = plane.size(1) > 2 ? plane.diff(2, 1).abs().mean().item<double>() : 1;
  return 1 / std::max(roughness, kLeastRoughness);
}

}  // namespace

PatchDataset::PatchDataset(const Study& study, Indices indices, Options options,
                           std::int64_t cache_mb, std::int64_t repeats)
    : study_(study),
      indices_(std::move(indices)),
      options_(std::move(options)),
      repeats_(repeats),
      store_(cache_mb),
      slots_(indices_.size()) {}

const PatchDataset::Slot& PatchDataset::prepared(std::int64_t place) const {
  Slot& slot = slots_[place];
  std::call_once(slot.once, [&] {
    const SingleThreaded repeatable;
    const Planes noisy = planes_of(study_.image(indices_[place]));
    const at::Tensor input = Levels(noisy).apply(noisy.values);
    Planes target{input, noisy.missing};
    if (!options_.blind) {
      // A clean image may have had any exposure, and the result is to keep the noisy one's.
      const Planes clean = clean_planes(study_, indices_[place], noisy);
      target = {fitted_to(clean.values, {input, clean.missing}), clean.missing};
    }
    const at::Tensor is_data =
        target.missing.defined() ? (~target.missing).to(at::kFloat) : at::ones({}).expand_as(input);
    slot.channels.clear();
    for (std::int64_t channel = 0; channel < input.size(0); ++channel) {
      slot.channels.push_back(store_.put(
          at::stack({input[channel], target.values[channel],
                     is_data[channel] * (options_.blind ? weight_by_noise(input[channel]) : 1)},
                    3)));
    }
  });
  return slot;
}

void PatchDataset::prepare() const {
  for_each_index(std::ssize(indices_), [&](std::int64_t place) { prepared(place); });
}

Fields PatchDataset::get(const Draw& draw) const {
  Random random(draw.key);
  const std::vector<ArrayStore::Entry>& channels = prepared(draw.index / repeats_).channels;
  const ArrayStore::Entry& entry = channels[random.integer(0, std::ssize(channels))];
  const Index3 sides = {options_.dimensions == 3 ? options_.patch / 2 : 1, options_.patch,
                        options_.patch};
  VoxelBox box;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    box.begin[axis] =
        random.integer(0, std::max<std::int64_t>(sizes_of(entry.array)[axis] - sides[axis], 0) + 1);
    box.end[axis] = box.begin[axis] + sides[axis];
  }
  at::Tensor parts = store_.part(entry, box).movedim(3, 0);
  if (draw.training && options_.augment != "none") {
    static const std::vector<infer::View> views = infer::views_of(infer::square_symmetries());
    parts = views[random.integer(0, std::ssize(views))].apply(parts);
  }
  parts = parts.contiguous();
  if (options_.blind) {
    const at::Tensor spots = random_spots(sides, options_.spot_share, random);
    parts[0].copy_(with_spots_hidden(parts[0], spots, options_.dimensions));
    parts[2].mul_(spots);
  }
  parts = options_.dimensions == 3 ? parts.unsqueeze(1) : parts;
  return {{"input", parts[0]}, {"target", parts[1]}, {"weight", parts[2]}};
}

DenoiseTask::DenoiseTask(const Options& options, const Fit& fit, std::int64_t cache_mb,
                         std::int64_t batch_size)
    : network_({options.dimensions, options.width, options.levels, options.blind}),
      training_(fit.study, fit.training, options, cache_mb),
      validation_(
          fit.study, fit.validation, options, cache_mb / 4,
          std::max<std::int64_t>(
              kValidationPatches / std::max<std::int64_t>(std::ssize(fit.validation), 1), 1)),
      epoch_samples_(options.steps_per_epoch * batch_size) {}

std::vector<std::int64_t> DenoiseTask::epoch_order(std::int64_t /*epoch*/, Key key) const {
  return repeated_permutations(key, training_.size(), epoch_samples_);
}

void DenoiseTask::prepare_data() {
  training_.prepare();
  validation_.prepare();
}

Fields DenoiseTask::forward(const Batch& batch) {
  return {{"result", network_.forward(batch["input"])}};
}

std::vector<LossTerm> DenoiseTask::loss(const Fields& outputs, const Batch& batch) {
  return {
      {"squared_error", ((outputs["result"] - batch["target"]).square() * batch["weight"]).sum()}};
}

double DenoiseTask::denominator(const std::string& /*term*/, const Batch& batch) const {
  return batch.fields.on_host("weight").sum(at::kDouble).item<double>();
}

}  // namespace fovea::denoise

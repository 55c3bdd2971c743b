#include "fovea/tasks/superres/model/enlarging.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/log/progress.h"
#include "fovea/tasks/superres/data/reader.h"
#include "fovea/tasks/superres/scores/scoring.h"
#include "fovea/train/parallel/sharing.h"

namespace fovea::superres {
namespace {

/// Enlarges `low` [C, H, W] of any type into `target` [H, W, C], with only one tile as floats at a
/// time. With `keep_branches`, it also gives the whole of each branch. `master` is another target.
at::Tensor enlarge_into(const at::Tensor& target, const Picture& low, const Levels& levels,
                        const Enlarger& enlarger, bool keep_branches, Progress* progress,
                        const at::Tensor& master = {}) {
  const auto run = [&](const at::Tensor& tile) { return enlarger.run(tile.to(at::kFloat)); };
  at::Tensor all_branches;
  const auto keep = [&](const infer::Region& region, const at::Tensor& part) {
    const at::Tensor branches = in_units_of(part, low.levels, levels);
    const at::Tensor result = branches.sum(0);
    if (!result.isfinite().all().item<bool>()) {
      throw Error("the model gives values that are not finite");
    }
    infer::part_of(target.permute({2, 0, 1}), region).copy_(quantize(result, levels));
    if (master.defined()) {
      infer::part_of(master.permute({2, 0, 1}), region).copy_(quantize(branches[0], levels));
    }
    if (keep_branches) {
      if (!all_branches.defined()) {
        all_branches = at::empty({part.size(0), target.size(2), target.size(0), target.size(1)});
      }
      infer::part_of(all_branches, region).copy_(branches);
    }
    if (progress != nullptr) {
      progress->advance();
    }
  };
  infer::run_tiled(run, enlarger.tiling(), low.values, keep);
  return all_branches;
}

/// The file that a model is given for the case at that scale.
const ImageSource& input_of(const Case& listed, int scale) {
  const auto low = listed.images.find(low_role(scale));
  return low == listed.images.end() ? listed.images.at(kMainImage) : low->second;
}

struct CaseEnlarger {
  const Inference& inference;
  const Pairs& pairs;
  bool keeps_branches;
  Progress& progress;

  void add_page(Fields& predicted, std::int64_t page, int scale, const Picture& low,
                const Levels& levels) const {
    const std::int64_t colours = low.values.size(0);
    const at::Tensor branches = enlarge_into(
        predicted[enlarged_field(scale)][page].narrow(2, 0, colours), low, levels,
        inference.enlarger(scale, low.levels, colours), keeps_branches, &progress,
        predicted.has(master_field(scale)) ? predicted[master_field(scale)][page] : at::Tensor());
    if (keeps_branches) {
      predicted.set(branches_field(scale, page), branches);
    }
  }

  void add_input(Fields& predicted, std::int64_t index, int scale) const {
    const Image image = pairs.study().image(index);
    const Levels levels = pairs.ranges().levels_of(pairs.study()[index].facts());
    const std::int64_t colours = colour_channels(image);
    const at::Tensor pages =
        at::empty({image.frames(), scale * image.height(), scale * image.width(), image.channels()},
                  image.pixels.options());
    predicted.set(enlarged_field(scale), pages);
    for (std::int64_t page = 0; page < image.frames(); ++page) {
      const at::Tensor planes = image.pixels[page].permute({2, 0, 1});
      add_page(predicted, page, scale, {planes.slice(0, 0, colours), levels}, levels);
      if (image.has_alpha) {
        enlarge_into(pages[page].slice(2, colours), {planes.slice(0, colours), levels}, levels,
                     bicubic_enlarger(scale, levels, inference.edge), false, nullptr);
      }
    }
  }

  void add_pair(Fields& predicted, std::int64_t index, int scale) const {
    const Case& listed = pairs.study()[index];
    const ImageFacts& high = listed.facts();
    predicted.set(enlarged_field(scale),
                  at::empty({high.frames, high.height / scale * scale, high.width / scale * scale,
                             colour_channels(input_of(listed, scale).facts)},
                            high.type));
    if (inference.has_branches()) {
      predicted.set(master_field(scale), at::empty_like(predicted[enlarged_field(scale)]));
    }
    for (std::int64_t page = 0; page < high.frames; ++page) {
      const Pair pair = pairs.scored({index, page}, scale);
      add_page(predicted, page, scale, pair.low, pair.high.levels);
    }
  }
};

/// Why such an image cannot be enlarged by `growth`; empty if it can.
std::string enlarging_obstacle(const ImageFacts& facts, const Inference& inference, int growth) {
  if (!inference.takes(colour_channels(facts))) {
    return fmt::format("the number of channels is {}, but the model takes {}",
                       colour_channels(facts), inference.channels().value_or(1));
  }
  const std::int64_t pixels = facts.frames * facts.height * facts.width * growth * growth;
  const auto pixel_bytes = facts.channels * static_cast<std::int64_t>(at::elementSize(facts.type));
  if (pixels > kMaxImagePixels || pixels * pixel_bytes > kMaxImageBytes) {
    return fmt::format("at x{} it would have {} pixels; the limits are {} pixels and {} GB", growth,
                       pixels, kMaxImagePixels, kMaxImageBytes >> 30);
  }
  return "";
}

}  // namespace

std::string enlarged_field(int scale) { return fmt::format("x{}", scale); }

std::string master_field(int scale) { return fmt::format("x{} master", scale); }

std::string branches_field(int scale, std::int64_t page) {
  return fmt::format("x{} branches {}", scale, page);
}

EnlargingModel::EnlargingModel(Inference inference, const Options& options, const Job& job)
    : inference_(std::move(inference)), options_(options), command_(job.command) {}

Pairs EnlargingModel::pairs(const Study& study) const {
  return pairs_of(study, options_, inference_.members.front().range);
}

Findings EnlargingModel::check(const Study& study, const Indices& indices) const {
  const int scale = options_.scales.front();
  Findings findings = pairs(study).ranges().findings();
  for (const std::int64_t index : indices) {
    const Case& listed = study[index];
    const std::string cause = enlarging_obstacle(input_of(listed, scale).facts, inference_,
                                                 command_ == Command::predict ? scale : 1);
    if (!cause.empty()) {
      findings.push_back({FindingKind::unsuited,
                          Severity::error,
                          fmt::format("{}: {}", listed.place(), cause),
                          {listed.file().string()}});
    } else if (listed.use == CaseUse::training) {
      if (const auto small = too_small_to_score(listed, options_.scales,
                                                study.reader<PairReader>().convention())) {
        findings.push_back(*small);
      }
    }
  }
  if (command_ == Command::eval) {
    append(findings, degradation_findings(study, indices));
  }
  return findings;
}

Findings EnlargingModel::degradation_findings(const Study& study, const Indices& indices) const {
  if (has_measured_pairs(study, indices)) {
    return {};
  }
  Findings findings;
  for (const Member& member : inference_.members) {
    const auto warn = [&](const std::string& message) {
      findings.push_back(
          {FindingKind::unlike_training, Severity::warning, member.name + ": " + message});
    };
    if (member.degradation.is_measured) {
      warn(
          "it learnt from measured pairs, but these LR images are bicubic; --low-res names "
          "measured ones");
    }
    if (member.degradation.noise > 0 && options_.scored_noise.empty() &&
        scored_noise(options_) == 0) {
      warn(
          fmt::format("it learnt from noisy images, but these are clean; --noise G{:g} adds the "
                      "same noise",
                      member.degradation.noise));
    }
  }
  return findings;
}

void EnlargingModel::predict(const Study& study, const Indices& indices, Purpose purpose,
                             const PredictionSink& sink) const {
  const Pairs read = pairs(study);
  const bool are_inputs = purpose == Purpose::prediction;
  std::int64_t tiles = 0;
  for (const int scale : options_.scales) {
    const std::int64_t divisor = are_inputs ? 1 : scale;
    for (const std::int64_t index : indices) {
      const ImageFacts& facts = study[index].facts();
      const Enlarger enlarger =
          inference_.enlarger(scale, {}, colour_channels(input_of(study[index], scale).facts));
      tiles += facts.frames * infer::window_count(enlarger.tiling(),
                                                  {facts.height / divisor, facts.width / divisor});
    }
  }
  Progress progress("enlarging tiles", per_process(tiles));
  const CaseEnlarger enlarger{inference_, read, options_.gallery.wants("branches"), progress};
  const auto enlarge = [&](std::int64_t job) {
    Parcel enlarged;
    for (const int scale : options_.scales) {
      if (are_inputs) {
        enlarger.add_input(enlarged.tensors, indices[job], scale);
      } else {
        enlarger.add_pair(enlarged.tensors, indices[job], scale);
      }
    }
    return enlarged;
  };
  share_out(std::ssize(indices), Audience::first, enlarge,
            [&](std::int64_t job, const Parcel& parcel) { sink(indices[job], parcel.tensors); });
}

void settle_scales(Options& options, const Inference& inference, Command command) {
  if (command == Command::predict && options.scales.size() > 1) {
    throw InputError("--scale: predict takes one scale, not {}", scales_text(options.scales));
  }
  for (const int scale : options.scales) {
    inference.require_scale(scale);
  }
  if (options.scales.empty()) {
    options.scales = inference.scales();
  }
  if (command == Command::predict) {
    options.scales.resize(1, 2);
  }
}

}  // namespace fovea::superres

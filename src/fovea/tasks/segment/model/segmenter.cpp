#include "fovea/tasks/segment/model/segmenter.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fovea/base/allowance.h"
#include "fovea/base/log/progress.h"
#include "fovea/base/text/text.h"
#include "fovea/infer/slices.h"
#include "fovea/tasks/segment/data/masks.h"
#include "fovea/tasks/segment/model/objects.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::segment {
namespace {

/// The members as one dense model. Blending and resampling are linear, as the heads are, so where
/// the heads read fewer channels than they write, they come last.
class Ensemble {
 public:
  Ensemble(const ModelSpec& spec, const std::vector<Member>& members, const Machine& machine)
      : spec_(spec), members_(members), machine_(machine) {
    std::vector<at::Tensor> weights;
    std::vector<at::Tensor> biases;
    for (const Member& member : members) {
      weights.push_back(member.network->head()->weight.flatten(1).cpu());
      biases.push_back(member.network->head()->bias.cpu());
      const auto same = std::ranges::find(inputs_, member.intensities);
      input_of_.push_back(same - inputs_.begin());
      if (same == inputs_.end()) {
        inputs_.push_back(member.intensities);
      }
    }
    head_weight_ = at::cat(weights, 1) / std::ssize(members);
    head_bias_ = at::stack(biases).mean(0);
  }

  std::int64_t channels() const { return head_weight_.size(has_heads_last() ? 1 : 0); }

  /// [channels, depth, height, width], with each distinct input's channels in turn.
  at::Tensor input(const Scan& scan, ScanGrid& grid) const {
    Preparation preparation = spec_.preparation;
    std::vector<at::Tensor> all;
    for (const std::vector<ChannelRule>& intensities : inputs_) {
      preparation.intensities = intensities;
      all.push_back(prepare_scan(scan, preparation, grid));
    }
    return (all.size() == 1 ? all.front() : at::cat(all, 3)).movedim(3, 0);
  }

  at::Tensor operator()(const at::Tensor& window) const {
    const at::Tensor batch =
        (spec_.is_3d() ? window : window.squeeze(1)).unsqueeze(0).to(machine_.device);
    const std::int64_t count = spec_.preparation.channels();
    std::vector<at::Tensor> outputs;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      const Autocast autocast(machine_);
      const Network& network = *members_[member].network;
      const at::Tensor features =
          network.features(batch.narrow(1, input_of_[member] * count, count));
      outputs.push_back((has_heads_last() ? features : network.head()->forward(features))[0].to(
          at::kCPU, at::kFloat));
    }
    const at::Tensor joined = outputs.size() == 1 ? outputs.front()
                              : has_heads_last()  ? at::cat(outputs)
                                                  : at::stack(outputs).mean(0);
    return spec_.is_3d() ? joined : joined.unsqueeze(1);
  }

  /// Of blended `values` [..., channels()].
  at::Tensor logits(const at::Tensor& values) const {
    return has_heads_last() ? at::linear(values, head_weight_, head_bias_) : values;
  }

 private:
  /// Mirrored views must find the flow among the channels.
  bool has_heads_last() const {
    return head_weight_.size(1) < head_weight_.size(0) && !spec_.labels.are_instances;
  }

  const ModelSpec& spec_;
  const std::vector<Member>& members_;
  const Machine& machine_;
  std::vector<std::vector<ChannelRule>> inputs_;
  std::vector<std::int64_t> input_of_;
  at::Tensor head_weight_;
  at::Tensor head_bias_;
};

infer::DenseModel with_mirrors(const infer::DenseModel& model, const ModelSpec& spec, int count) {
  infer::Symmetries mirrors;
  for (auto axis = spec.mirrored.rbegin(); axis != spec.mirrored.rend(); ++axis) {
    mirrors.mirrored.push_back(*axis - 3);
  }
  std::vector<infer::View> views = infer::views_of(mirrors);
  views.resize(std::min<std::size_t>(views.size(), count));
  std::vector<infer::DenseModel> viewers;
  for (const infer::View& view : views) {
    if (view.mirrored.empty() || !spec.labels.are_instances) {
      viewers.push_back(infer::with_views(model, {view}));
      continue;
    }
    const at::Tensor signs = at::ones({spec.network.outputs, 1, 1, 1}, at::kFloat);
    for (const std::int64_t axis : view.mirrored) {
      signs[axis].neg_();
    }
    viewers.emplace_back([viewer = infer::with_views(model, {view}),
                          signs](const at::Tensor& input) { return viewer(input) * signs; });
  }
  return infer::mean_of(std::move(viewers));
}

/// `logits`: [..., outputs].
at::Tensor probabilities_of(const at::Tensor& logits, const ModelSpec& spec) {
  if (spec.labels.are_instances) {
    return at::cat({(logits.slice(3, 1, 2) - logits.slice(3, 0, 1)).sigmoid_(), logits.slice(3, 2)},
                   3);
  }
  return spec.region_values.empty() ? logits.softmax(3) : logits.sigmoid();
}

void paint_labels(const at::Tensor& logits, const ModelSpec& spec, const at::Tensor& mask) {
  for (std::size_t region = 0; region < spec.region_values.size(); ++region) {
    mask.masked_fill_(logits.select(3, region) > 0, spec.region_values[region]);
  }
  if (spec.region_values.empty()) {
    const at::Tensor values = at::constant_pad_nd(at::tensor(spec.labels.values), {1, 0});
    mask.copy_(values.take(logits.argmax(3)));
  }
}

std::int64_t probability_maps(const ModelSpec& spec) {
  return spec.network.outputs - (spec.labels.are_instances ? 1 : 0);
}

void require_same_grid(const ModelSpec& first, const ModelSpec& other, const Job& job,
                       const Path& path) {
  if (first.preparation.grid != other.preparation.grid || first.patch != other.patch ||
      first.preparation.channels() != other.preparation.channels() ||
      first.labels.values != other.labels.values ||
      first.network.outputs != other.network.outputs ||
      first.region_values != other.region_values) {
    throw InputError(
        "{}: it is {}, but {} is {}; an ensemble needs the same channels, labels, --spacing and "
        "--patch in all",
        path.string(), describe(other), job.models.front().path.string(), describe(first));
  }
}

}  // namespace

std::string grid_mismatch(const ImageFacts& facts, const GridRule& rule) {
  // Beyond this, the file's unit is wrong rather than its scanner.
  constexpr double kLargestRatio = 30;
  const ScanGrid grid(facts, rule);
  for (std::size_t axis = rule.spacing[0] == 0 ? 1 : 0; axis < 3; ++axis) {
    const double ratio = grid.spacing[axis] / rule.usual_spacing[axis];
    if (std::max(ratio, 1 / ratio) > kLargestRatio && grid.sizes[axis] > 1) {
      return fmt::format(
          "its voxels measure {:.4g} mm, and those of the training data {:.4g}; mend the unit in "
          "its header",
          fmt::join(grid.spacing, " x "), fmt::join(rule.usual_spacing, " x "));
    }
  }
  return voxel_count(grid.resampled_sizes()) <= kMaxImagePixels
             ? ""
             : fmt::format("at the model's spacing it has {} voxels, and the limit is {}",
                           fmt::join(grid.resampled_sizes(), " x "), kMaxImagePixels);
}

Segmenter::Segmenter(ModelSpec spec, std::vector<Member> members, const Machine& machine)
    : spec_(std::move(spec)), members_(std::move(members)), machine_(machine) {}

Segmenter::Segmenter(const Job& job) : spec_(spec_of(job.models.front())), machine_(job.machine) {
  for (const ModelFile& file : job.models) {
    const ModelSpec own = spec_of(file);
    require_same_grid(spec_, own, job, file.path);
    if (!std::ranges::all_of(file.weights, [](const auto& entry) {
          return entry.second.isfinite().all().template item<bool>();
        })) {
      throw InputError("{}: its weights are not finite; train it again with a lower --lr",
                       file.path.string());
    }
    for (std::int64_t member = 0; member < own.members; ++member) {
      members_.push_back({trained_network<Network>(member_weights(file.weights, member), file.path,
                                                   machine_.device, own.network),
                          own.preparation.intensities});
    }
  }
}

Segmenter Segmenter::with_options(const Options& options) const {
  Segmenter chosen = *this;
  chosen.views_ = options.views;
  chosen.keeps_probabilities_ = options.probabilities;
  return chosen;
}

Findings Segmenter::check(const Study& study, const Indices& indices) const {
  const Preparation& preparation = spec_.preparation;
  Findings findings;
  std::vector<std::string> unplaced;
  for (const std::int64_t index : indices) {
    const Case& scan = study[index];
    const ImageFacts& facts = scan.facts();
    std::string cause = channel_mismatch(scan, {preparation.channels(), preparation.is_colour});
    cause = cause.empty() ? grid_mismatch(facts, preparation.grid) : cause;
    if (spec_.is_3d() && facts.frames == 1) {
      cause =
          "it is a single image, and the model takes volumes; give all slices as one file or one "
          "DICOM series";
    }
    const double bytes = 8.0 * facts.frames * facts.height * facts.width * probability_maps(spec_);
    if (keeps_probabilities_ && bytes > static_cast<double>(memory_limit())) {
      cause = fmt::format("its probabilities need {:.1f} GB of memory; leave out --probabilities",
                          bytes / 1e9);
    }
    if (!cause.empty()) {
      findings.push_back({FindingKind::unsuited,
                          Severity::error,
                          fmt::format("{}: {}", scan.place(), cause),
                          {scan.name}});
    } else if (preparation.grid.is_physical && !facts.described.place.geometry) {
      unplaced.push_back(scan.name);
    }
  }
  if (!unplaced.empty()) {
    findings.push_back(
        {FindingKind::unlike_training, Severity::warning,
         fmt::format(
             "{} inputs give no voxel size, and are taken to have that of the training data: {}",
             unplaced.size(), join_first(unplaced, 3)),
         unplaced});
  }
  return findings;
}

void Segmenter::predict(const Study& study, const Indices& indices, Purpose /*purpose*/,
                        const PredictionSink& sink) const {
  Progress progress("segmenting", std::ssize(indices));
  share_out(
      std::ssize(indices), Audience::first,
      [&](std::int64_t job) { return Parcel{segment(study, indices[job])}; },
      [&](std::int64_t job, const Parcel& predicted) {
        sink(indices[job], predicted.tensors);
        progress.advance();
      });
}

Fields Segmenter::segment(const Study& study, std::int64_t index) const {
  const at::NoGradGuard no_gradients;
  const Ensemble ensemble(spec_, members_, machine_);
  ScanGrid grid(study[index].facts(), spec_.preparation.grid);
  Scan scan = read_scan(study, index, spec_.preparation.channels());
  const at::Tensor input = ensemble.input(scan, grid);
  scan.pixels.reset();

  const bool are_instances = spec_.labels.are_instances;
  at::Tensor mask = at::zeros(grid.sizes, label_type(spec_.labels.values));
  at::Tensor probabilities;
  if (keeps_probabilities_ || are_instances) {
    probabilities =
        at::zeros({grid.sizes[0], grid.sizes[1], grid.sizes[2], probability_maps(spec_)});
    // What was cropped away is background.
    probabilities.select(3, 0).fill_(!are_instances && spec_.region_values.empty() ? 1 : 0);
  }
  const infer::SliceRequest request{.tiling = spec_.tiling(),
                                    .taps = grid.taps(Interpolation::linear, /*is_back=*/true),
                                    .channels = ensemble.channels(),
                                    .sink_channels = spec_.network.outputs};
  infer::run_by_slices(
      with_mirrors(std::cref(ensemble), spec_, views_), request, input,
      [&](const VoxelBox& box, const at::Tensor& values) {
        const at::Tensor logits = ensemble.logits(values);
        if (probabilities.defined()) {
          box.of(grid.crop.of(probabilities)).copy_(probabilities_of(logits, spec_));
        }
        if (!are_instances) {
          paint_labels(logits, spec_, box.of(grid.crop.of(mask)));
        }
      });
  if (are_instances) {
    const double growth = static_cast<double>(voxel_count(grid.crop.sizes())) /
                          static_cast<double>(voxel_count(grid.resampled_sizes()));
    Spacing spacing = grid.spacing;
    for (double& step : spacing) {
      step /= std::min(grid.wanted_spacing[1], grid.wanted_spacing[2]);
    }
    mask = split_objects(probabilities, spacing, spec_.smallest_object * growth);
  }
  mask = grid.turn.undo(mask).contiguous();
  Fields predicted = {
      {kMaskField, scan.missing.defined() ? mask.masked_fill_(scan.missing, 0) : mask}};
  if (keeps_probabilities_) {
    predicted.set(kProbabilitiesField, grid.turn.undo(probabilities).contiguous());
  }
  return predicted;
}

}  // namespace fovea::segment

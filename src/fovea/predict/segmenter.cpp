#include "fovea/tasks/segment/model/segmenter.h"

#include <ATen/ATen.h>

#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/data/scan_files.h"
#include "fovea/tasks/segment/scores/scorer.h"

namespace fovea::predict {
namespace {

template <typename Value>
std::vector<Value> copied_values(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.to(c10::CppTypeToScalarType<Value>::value).contiguous();
  return {dense.const_data_ptr<Value>(), dense.const_data_ptr<Value>() + dense.numel()};
}

}  // namespace

struct Segmenter::State {
  Machine machine;
  segment::Segmenter model;
};

Segmenter::Segmenter(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        const Job job = open_models(model, options, segment::kTaskName);
        return std::make_shared<State>(job.machine, segment::Segmenter(job));
      })) {}

const std::vector<std::string>& Segmenter::classes() const {
  return state_->model.spec().labels.names;
}

Segmentation Segmenter::predict(const Volume& scan, const SegmentOptions& options) const {
  return run_on(state_->machine, [&] {
    segment::Options own;
    OptionSet declared;
    declare_options(Command::predict, declared, own);
    give(declared, "views", options.views);
    give(declared, "probabilities", options.probabilities);
    const segment::Segmenter model = state_->model.with_options(own);

    const auto image = std::make_shared<const Image>(to_image(scan));
    const Case input{.name = scan.slices.front().name, .images = {{kMainImage, {.held = image}}}};
    const Study study =
        study_in_memory(std::make_shared<segment::ScanReader>(own, Job(), model.spec()), {input});
    require_no_errors(model.check(study, {0}));
    const Fields predicted = model.segment(study, 0);
    const at::Tensor& mask = predicted[segment::kMaskField];
    Segmentation result{.labels = copied_values<std::int32_t>(mask)};
    const segment::LabelSet& labels = model.spec().labels;
    const segment::SizeUnit unit(study[0].facts());
    for (const auto& [value, region] : region_facts(mask)) {
      if (value != 0) {
        result.regions.push_back({value, labels.names[labels.position_of(value).value_or(0)],
                                  region.voxels, static_cast<double>(region.voxels) * unit.voxel,
                                  unit.name});
      }
    }
    if (own.probabilities) {
      result.probabilities = copied_values<float>(predicted[segment::kProbabilitiesField]);
    }
    return result;
  });
}

}  // namespace fovea::predict

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/progress.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/superres/commands.h"
#include "fovea/tasks/superres/model/enlarging.h"
#include "fovea/train/parallel/sharing.h"

namespace fovea::superres {
namespace {

struct PredictionJob {
  Path input;
  Path output;
  ImageFacts facts;
};

/// A TIFF stays one. Anything else becomes a PNG, which loses nothing, where a PNG can hold it.
std::string output_suffix(const Path& input, const ImageFacts& facts) {
  std::string suffix = lowercase(input.extension().string());
  if (suffix == ".tif" || suffix == ".tiff") {
    return suffix;
  }
  return facts.frames == 1 && suits_png(facts.type, colour_channels(facts)) ? ".png" : ".tif";
}

/// An image below an input folder keeps its subfolders.
Path output_name(const Path& file, const std::vector<Path>& inputs, const ImageFacts& facts) {
  Path name = file.filename();
  for (const Path& input : inputs) {
    const Path relative = absolute_path(file).lexically_relative(absolute_path(input));
    if (std::filesystem::is_directory(input) && *relative.begin() != "..") {
      name = relative;
      break;
    }
  }
  if (has_image_suffix(name)) {
    name.replace_extension();
  }
  return name += output_suffix(file, facts);
}

/// Looks at every file first, so that a bad one stops the work before it starts.
std::vector<PredictionJob> plan_predictions(const PredictRequest& request, const Reading& reading,
                                            const Inference& inference, int scale) {
  const std::vector<Path> files = collect_images(request.inputs);
  const ImageAudit audit = audit_images(files, {.read = reading.read,
                                                .skip_unreadable = reading.skip_unreadable,
                                                .twins = TwinSearch::exact});
  std::set<Path> inputs;
  for (const Path& file : files) {
    inputs.insert(std::filesystem::weakly_canonical(file));
  }
  std::vector<PredictionJob> jobs;
  std::vector<Finding> findings;
  std::map<Path, Path> input_of;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const ImageFacts& facts = audit.facts[index];
    if (!facts.readable) {
      continue;
    }
    const Path output = request.out / output_name(files[index], request.inputs, facts);
    std::string cause = enlarging_obstacle(facts, inference, scale);
    if (const auto [other, is_new] = input_of.emplace(output, files[index]); !is_new) {
      cause =
          fmt::format("it and {} would both become {}", other->second.string(), output.string());
    } else if (inputs.contains(std::filesystem::weakly_canonical(output))) {
      cause = fmt::format("its result would replace the input {}", output.string());
    }
    if (!cause.empty()) {
      const std::string file = files[index].string();
      findings.push_back({FindingKind::bad_label, Severity::error, file + ": " + cause, {file}});
    }
    jobs.push_back({files[index], output, facts});
  }
  report_findings({audit.findings, findings});
  if (jobs.empty()) {
    throw InputError("none of the {} images can be read", files.size());
  }
  return jobs;
}

class FolderPredictor {
 public:
  FolderPredictor(const Options& options, const PredictRequest& request)
      : inference_(inference_of(options, request)),
        scale_(scale_to_predict(options, inference_)),
        reading_(reading_of(options, request.data, 0, inference_.models.front().range)),
        jobs_(plan_predictions(request, reading_, inference_, scale_)),
        gallery_(request.out, options.gallery),
        saves_branches_(!options.gallery.kinds.empty()) {
    std::vector<ImageFacts> facts(jobs_.size());
    std::ranges::transform(jobs_, facts.begin(), &PredictionJob::facts);
    ranges_ = Ranges(facts, reading_.given_range, reading_.model_range);
    if (!ranges_.warning().empty()) {
      log_warning(ranges_.warning());
    }
  }

  Json run() {
    std::int64_t tiles = 0;
    for (const PredictionJob& job : jobs_) {
      const Enlarger enlarger =
          inference_.enlarger(scale_, ranges_.levels_of(job.facts), colour_channels(job.facts));
      tiles +=
          job.facts.frames * std::ssize(plan_tiles(enlarger, job.facts.height, job.facts.width));
    }
    Progress progress("enlarging tiles", per_process(tiles));
    share_out(
        std::ssize(jobs_), Audience::first,
        [&](std::int64_t job) { return enlarge_file(jobs_[job], progress); },
        [&](std::int64_t job, const Parcel& enlarged) { write(jobs_[job], enlarged.tensors); });
    gallery_.finish();
    return {{"samples", jobs_.size()}, {"scale", scale_}};
  }

 private:
  /// `pages`, and each page's branches under its number, if they are saved.
  Parcel enlarge_file(const PredictionJob& job, Progress& progress) const {
    Parcel enlarged;
    const BranchSink keep_branches = [&](std::int64_t page, const at::Tensor& branches) {
      enlarged.tensors.set(std::to_string(page), branches);
    };
    enlarged.tensors.set("pages", enlarge_image(read_image(job.input, reading_.read), inference_,
                                                scale_, ranges_.levels_of(job.facts), &progress,
                                                saves_branches_ ? keep_branches : nullptr));
    return enlarged;
  }

  void write(const PredictionJob& job, const Fields& enlarged) {
    const at::Tensor& pages = enlarged["pages"];
    for (std::int64_t page = 0; saves_branches_ && page < pages.size(0); ++page) {
      const auto number = pages.size(0) > 1 ? std::optional(page) : std::nullopt;
      gallery_.add_branches(gallery_.claim_stem(job.output, number), scale_,
                            enlarged[std::to_string(page)], ranges_.levels_of(job.facts).peak);
    }
    if (job.output.extension() == ".png") {
      write_png(job.output, pages[0]);
    } else {
      write_tiff(job.output, pages);
    }
  }

  Inference inference_;
  int scale_;
  Reading reading_;
  std::vector<PredictionJob> jobs_;
  Ranges ranges_;
  Gallery gallery_;
  bool saves_branches_;
};

}  // namespace

Json run_predict(const Options& options, const PredictRequest& request) {
  Json result = FolderPredictor(options, request).run();
  result["out"] = request.out.string();
  return result;
}

}  // namespace fovea::superres

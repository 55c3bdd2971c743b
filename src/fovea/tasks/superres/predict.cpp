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

namespace fovea::superres {
namespace {

struct PredictionJob {
  Path input;
  Path output;
  ImageFacts facts;
};

int scale_to_predict(const Options& options, const Inference& inference) {
  if (options.scales.size() > 1) {
    throw InputError("--scale: predict takes one scale, not {}", scales_text(options.scales));
  }
  const std::vector<int> scales = options.scales.empty() ? inference.scales() : options.scales;
  return scales.empty() ? 2 : scales.front();
}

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

/// Why the file cannot be enlarged; empty if it can.
std::string enlarging_obstacle(const ImageFacts& facts, const Inference& inference, int scale) {
  if (!inference.takes(colour_channels(facts))) {
    return fmt::format("the number of channels is {}, but the model takes {}",
                       colour_channels(facts), inference.channels().value_or(1));
  }
  const std::int64_t pixels = facts.frames * facts.height * facts.width * scale * scale;
  const auto pixel_bytes = facts.channels * static_cast<std::int64_t>(at::elementSize(facts.type));
  if (pixels > kMaxImagePixels || pixels * pixel_bytes > kMaxImageBytes) {
    return fmt::format("at x{} it would have {} pixels; the limits are {} pixels and {} GB", scale,
                       pixels, kMaxImagePixels, kMaxImageBytes >> 30);
  }
  return "";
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

/// Enlarges stored pixels [H, W, C] into `target`, with only one tile as floats at a time.
/// With `keep_branches`, it also gives the whole of each branch.
at::Tensor enlarge_into(const at::Tensor& target, const at::Tensor& pixels,
                        const Enlarger& enlarger, const Levels& levels, bool keep_branches,
                        Progress* progress) {
  const int scale = enlarger.scale;
  at::Tensor all_branches;
  for (const Tile& tile : plan_tiles(enlarger, pixels.size(0), pixels.size(1))) {
    const at::Tensor low = tile.source(pixels.permute({2, 0, 1})).to(at::kFloat);
    const at::Tensor branches = tile.kept(enlarger.run(low), scale);
    const at::Tensor result = branches.sum(0);
    if (!result.isfinite().all().item<bool>()) {
      throw Error("the model gives values that are not finite");
    }
    tile.place(target.permute({2, 0, 1}), scale).copy_(quantize(result, levels));
    if (keep_branches) {
      if (!all_branches.defined()) {
        all_branches =
            at::empty({branches.size(0), target.size(2), target.size(0), target.size(1)});
      }
      tile.place(all_branches, scale).copy_(branches);
    }
    if (progress != nullptr) {
      progress->advance();
    }
  }
  return all_branches;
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
      tiles += job.facts.frames *
               std::ssize(plan_tiles(enlarger_for(job), job.facts.height, job.facts.width));
    }
    Progress progress("enlarging tiles", tiles);
    for (const PredictionJob& job : jobs_) {
      const at::Tensor pages = enlarge_file(job, progress);
      if (job.output.extension() == ".png") {
        write_png(job.output, pages[0]);
      } else {
        write_tiff(job.output, pages);
      }
    }
    gallery_.finish();
    return {{"samples", jobs_.size()}, {"scale", scale_}};
  }

 private:
  Enlarger enlarger_for(const PredictionJob& job) const {
    return inference_.enlarger(scale_, ranges_.levels_of(job.facts), colour_channels(job.facts));
  }

  at::Tensor enlarge_file(const PredictionJob& job, Progress& progress) {
    const Image image = read_image(job.input, reading_.read);
    const Levels levels = ranges_.levels_of(job.facts);
    const std::int64_t colours = colour_channels(job.facts);
    at::Tensor pages = at::empty(
        {image.frames(), scale_ * image.height(), scale_ * image.width(), image.channels()},
        image.pixels.options());
    for (std::int64_t page = 0; page < image.frames(); ++page) {
      const at::Tensor branches =
          enlarge_into(pages[page].slice(2, 0, colours), image.pixels[page].slice(2, 0, colours),
                       enlarger_for(job), levels, saves_branches_, &progress);
      if (saves_branches_) {
        const auto number = image.frames() > 1 ? std::optional(page) : std::nullopt;
        gallery_.add_branches(gallery_.claim_stem(job.output, number), scale_, branches,
                              levels.peak);
      }
      if (image.has_alpha) {
        enlarge_into(pages[page].slice(2, colours), image.pixels[page].slice(2, colours),
                     bicubic_enlarger(scale_, levels, inference_.edge), levels, false, nullptr);
      }
    }
    return pages;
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

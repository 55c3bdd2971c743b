#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/log.h"
#include "fovea/base/progress.h"
#include "fovea/tasks/superres/commands.h"
#include "fovea/tasks/superres/data/training_data.h"
#include "fovea/train/parallel/sharing.h"

namespace fovea::superres {
namespace {

/// The images to score, and how.
struct ScoredSet {
  std::shared_ptr<const ImageSet> images;
  std::vector<std::int64_t> sources;
  Convention convention = Convention::rgb;
};

ScoredSet read_scored_set(const Options& options, const EvalRequest& request,
                          const Reading& reading) {
  if (request.subset) {
    const TrainingData data = read_training_data(options, request.data, reading, request.seed);
    return {data.images, data.sources_in(*request.subset), data.scoring.convention};
  }
  const Listing listing = list_scored_pairs(options, request.data.data, options.scales);
  const auto images = std::make_shared<const ImageSet>(listing, reading);
  return {images, images->all_sources(), choose_convention(options.psnr, listing.is_benchmark)};
}

/// A one-channel model scores the luma of RGB, and each of any other number of channels.
std::int64_t scored_channels(const Inference& inference, const ImageSet& images) {
  const std::int64_t natural = images.natural_channels();
  const std::int64_t own = inference.channels().value_or(natural);
  return own == 1 && natural != 3 ? natural : own;
}

void require_free_folder(const Options& options, const EvalRequest& request) {
  const Path& folder = options.save_to;
  // With --subset, --save may come from the run's own settings.
  if (folder.empty() && request.options->given(options.gallery.kinds)) {
    throw InputError("--save needs --save-to, the folder to write into");
  }
  if (std::filesystem::exists(folder) &&
      !(std::filesystem::is_directory(folder) && std::filesystem::is_empty(folder))) {
    throw InputError("--save-to: {} exists; name a new or empty folder", folder.string());
  }
}

void write_score_table(const Path& path, const ImageSet& images, const std::vector<Frame>& frames,
                       const Scoring& scoring, const at::Tensor& rows) {
  CsvWriter table(path,
                  {"image", "scale", "convention", "psnr", "ssim", "bicubic_psnr", "bicubic_ssim"});
  for (std::int64_t index = 0; index < rows.size(0); ++index) {
    for (std::int64_t position = 0; position < rows.size(1); ++position) {
      std::vector<std::string> cells = {images.name_of(frames[index]),
                                        std::to_string(scoring.scales[position]),
                                        convention_name(scoring.convention)};
      for (const at::Tensor& value : rows[index][position].unbind()) {
        cells.push_back(csv_number(value.item<double>()));
      }
      table.write_row(cells);
    }
  }
  table.commit();
}

}  // namespace

void report_findings(const std::vector<std::vector<Finding>>& findings) {
  std::vector<Finding> all;
  for (const std::vector<Finding>& part : findings) {
    all.insert(all.end(), part.begin(), part.end());
  }
  require_no_errors(all);
  for (const std::string& warning : summarize_warnings(all)) {
    log_warning(warning);
  }
}

Listing list_scored_pairs(const Options& options, const Path& folder,
                          const std::vector<int>& scales) {
  Listing listing = list_pairs(folder, options.low_res, scales);
  if (const std::optional<NumberRange> numbers = parse_number_range(options.numbers, "--numbers")) {
    require_files_in(*numbers, listing, "--numbers");
    std::erase_if(listing.files, [&](const PairFiles& files) { return !numbers->holds(files); });
  }
  return listing;
}

at::Tensor score_frames(const Inference& inference, const ImageSet& images,
                        const std::vector<Frame>& frames, const Scoring& scoring,
                        Gallery& gallery) {
  const std::int64_t scales = std::ssize(scoring.scales);
  const auto pair_of = [&](std::int64_t job) {
    return images.pair(frames[job / scales], scoring.scales[job % scales], scoring.channels);
  };
  const auto score = [&](std::int64_t job) {
    const int scale = scoring.scales[job % scales];
    const Pair pair = pair_of(job);
    const at::Tensor branches = enlarge_pair(inference, pair, scale);
    Parcel scored;
    scored.tensors.set("row",
                       score_row(score_of(branches.sum(0), pair.high, scale, scoring.convention),
                                 bicubic_score(pair, scale, scoring.convention, images.edge())));
    if (!gallery.is_off()) {
      scored.tensors.set("branches", branches);
    }
    return scored;
  };

  Progress progress("scoring", std::ssize(frames) * scales);
  std::vector<at::Tensor> rows;
  std::string stem;
  share_out(
      std::ssize(frames) * scales, Audience::first, score,
      [&](std::int64_t job, const Parcel& scored) {
        rows.push_back(scored.tensors["row"]);
        progress.advance();
        if (gallery.is_off()) {
          return;
        }
        if (job % scales == 0) {
          const Frame& frame = frames[job / scales];
          const Source& source = images.sources()[frame.source];
          stem = gallery.claim_stem(
              source.files.high, source.high.frames > 1 ? std::optional(frame.page) : std::nullopt);
        }
        gallery.add(stem, scoring.scales[job % scales], pair_of(job), scored.tensors["branches"]);
      });
  gallery.finish();
  return is_first_process() ? at::stack(rows).view({std::ssize(frames), scales, -1}) : at::Tensor();
}

Json run_eval(Options& options, const EvalRequest& request) {
  require_free_folder(options, request);
  const Inference inference = inference_of(options, request);
  if (options.scales.empty()) {
    options.scales = inference.scales();
  }
  options.scales = scales_for_data(options, request.data.data);

  const auto [images, sources, convention] = read_scored_set(
      options, request,
      reading_of(options, request.data, request.machine.cache_mb, inference.models.front().range));
  const Scoring scoring{.scales = options.scales,
                        .convention = convention,
                        .channels = scored_channels(inference, *images)};
  report_findings({images->findings(), images->channel_findings(sources, scoring.channels),
                   size_findings(*images, sources, scoring)});
  if (sources.empty()) {
    throw InputError("{}: there is no {}image to score", request.data.data.string(),
                     request.subset ? subset_name(*request.subset) + " " : "");
  }

  const bool saves = !options.save_to.empty();
  Gallery gallery(options.save_to, saves ? options.gallery : GalleryOptions{});
  const std::vector<Frame> frames = images->frames_of(sources);
  const at::Tensor rows = score_frames(inference, *images, frames, scoring, gallery);
  if (!is_first_process()) {
    return Json::object();
  }
  if (saves) {
    write_score_table(options.save_to / "scores.csv", *images, frames, scoring, rows);
  }
  Json result = scores_result(rows, scoring, images->ranges());
  result["self_ensemble"] = options.inference.self_ensemble;
  return result;
}

}  // namespace fovea::superres

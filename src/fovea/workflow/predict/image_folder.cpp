#include "fovea/workflow/predict/image_folder.h"

#include <ATen/ATen.h>

#include <map>
#include <set>

#include "fovea/base/files/file_names.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/image_names.h"
#include "fovea/io/image/no_data.h"

namespace fovea {
namespace {

/// A TIFF or a volume keeps its format. Anything else becomes a PNG, where that loses nothing.
Path lossless_name(const Path& name, const ImageFacts& facts) {
  std::string suffix = lowercase(name.extension().string());
  if (!volume_suffix(name).empty()) {
    return name;
  }
  if (suffix != ".tif" && suffix != ".tiff") {
    const bool as_png = facts.frames == 1 && suits_png(facts.type, colour_channels(facts)) &&
                        !facts.described.place.map && no_data_count(facts) == 0;
    suffix = as_png ? ".png" : ".tif";
  }
  return name.parent_path() / fitting_file_name(without_image_suffix(name.filename()), suffix);
}

/// `pages` with `mark` wherever `source` has no data.
at::Tensor with_no_data_of(const Image& source, const at::Tensor& pages, int growth, float mark) {
  at::Tensor marked = pages.clone(at::MemoryFormat::Contiguous);
  for (std::int64_t page = 0; page < pages.size(0); ++page) {
    at::Tensor missing = at::zeros(marked[page].sizes(), at::kBool);
    if (source.missing.defined()) {
      const at::Tensor own = source.missing[page];
      missing.copy_(enlarged_marks(own.size(2) == missing.size(2) ? own : own.any(2, true), growth)
                        .slice(0, 0, missing.size(0))
                        .slice(1, 0, missing.size(1)));
    }
    put_no_data(marked[page], missing, mark);
  }
  return marked;
}

}  // namespace

Path result_place(const Case& listed) {
  const auto* place = std::any_cast<InputPlace>(&listed.detail);
  return place != nullptr ? place->name : Path(listed.name);
}

Listing with_input_places(Listing listing, const std::vector<Path>& inputs) {
  std::vector<Path> folders = inputs;
  std::erase_if(folders, [](const Path& input) { return !std::filesystem::is_directory(input); });
  for (Case& input : listing.cases) {
    input.detail = InputPlace{name_below_any(input.file(), folders)};
  }
  return listing;
}

std::vector<std::string> image_run_files() {
  std::vector<std::string> patterns = {"oof/.fovea-outputs"};
  for (const char* suffix :
       {"png", "tif", "tiff", "nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd", "raw"}) {
    patterns.push_back(fmt::format("oof/*.{}", suffix));
  }
  return patterns;
}

at::Tensor enlarged_marks(const at::Tensor& marks, int factor) {
  return factor == 1 ? marks : marks.repeat_interleave(factor, -3).repeat_interleave(factor, -2);
}

ImageFolder::ImageFolder(const Study& study, int growth, Path folder,
                         const std::function<Path(const Case&)>& name_of)
    : study_(study), growth_(growth), folder_(std::move(folder)) {
  std::set<Path> inputs;
  for (const Case& listed : study.cases) {
    inputs.insert(std::filesystem::weakly_canonical(listed.file()));
  }
  Findings findings;
  std::map<Path, Path> source_of;
  for (const Case& listed : study.cases) {
    const Path& output =
        files_.emplace_back(folder_ / lossless_name(name_of(listed), listed.facts()));
    const auto refuse = [&](const std::string& cause) {
      findings.push_back(
          {FindingKind::unsuited, Severity::error, fmt::format("{}: {}", listed.place(), cause)});
    };
    if (const auto [other, is_new] = source_of.emplace(output, listed.file()); !is_new) {
      refuse(fmt::format("it and {} would both become {}; rename one", other->second.string(),
                         output.string()));
    } else if (inputs.contains(std::filesystem::weakly_canonical(output))) {
      refuse(fmt::format("its result would replace the input {}", output.string()));
    }
  }
  require_no_errors(findings);
}

void ImageFolder::stage_in(const OutputFolder& output) {
  for (Path& file : files_) {
    file = output.stage(file.lexically_relative(folder_));
  }
  folder_ = output.staging();
}

const Path& ImageFolder::write(std::int64_t index, const at::Tensor& pixels) const {
  const ImageFacts& facts = study_[index].facts();
  Image result{.pixels = pixels, .described = facts.described};
  result.has_alpha = facts.has_alpha && result.channels() == facts.channels;
  result.described.place = place_of_part(facts.described.place, 0, 0, growth_);
  const Path& file = files_[index];
  if (const std::optional<float> mark = no_data_mark(facts.type, facts.described.no_data);
      mark && file.extension() != ".png") {
    result.pixels = with_no_data_of(study_.image(index), result.pixels, growth_, *mark);
    result.described.no_data = NoData{*mark, *mark};
  }
  write_image(file, result);
  return file;
}

}  // namespace fovea

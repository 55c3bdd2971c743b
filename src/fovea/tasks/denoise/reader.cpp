#include "fovea/tasks/denoise/reader.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/files/checksum.h"
#include "fovea/base/text/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/data/study/audit/pair_content.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/data/transform/intensity.h"
#include "fovea/io/folder.h"
#include "fovea/io/image/image_names.h"
#include "fovea/workflow/predict/image_folder.h"

namespace fovea::denoise {
namespace {

constexpr std::string_view kCleanMark = "_clean";

void add_clean_images(Listing& listing, const Path& folder, const std::vector<Path>& files,
                      const std::vector<std::string>& names) {
  const Pairing pairing = pair_files_by_core(names, folder, files);
  append(listing.findings, pairing.findings);
  for (std::size_t place = 0; place < names.size(); ++place) {
    Case& noisy = listing.cases[place];
    if (pairing.partners[place].empty()) {
      noisy.fault = {
          FindingKind::missing,
          Severity::error,
          fmt::format("{}: no clean image in {} has its name", noisy.place(), folder.string()),
          {noisy.place()}};
    } else {
      noisy.images[kCleanImage] = {pairing.partners[place]};
    }
  }
}

/// The noisy images of `folder`, with the clean ones that it holds beside them.
Listing list_folder(const Path& folder, const Path& given_clean) {
  const Path noisy = child_folder(folder, {"noisy", "low", "raw"});
  const Path clean =
      given_clean.empty() ? child_folder(folder, {"clean", "gt", "ground_truth"}) : given_clean;
  Listing listing{image_cases(noisy.empty() || clean.empty() ? folder : noisy)};
  std::vector<Path> files = clean.empty() ? std::vector<Path>() : list_images(clean);
  std::erase_if(listing.cases, [&](const Case& listed) {
    const bool is_marked = without_image_suffix(listed.file()).ends_with(kCleanMark);
    if (is_marked && clean.empty()) {
      files.push_back(listed.file());
    }
    return is_marked || (!clean.empty() && lies_within(listed.file(), clean));
  });
  std::vector<std::string> names;
  for (Case& listed : listing.cases) {
    names.push_back(
        std::exchange(listed.name, listed.file().lexically_relative(folder).generic_string()));
  }
  if (!clean.empty() || !files.empty()) {
    add_clean_images(listing, clean.empty() ? folder : clean, files, names);
  }
  return listing;
}

std::string shape_text(const ImageFacts& facts) {
  return fmt::format("{} x {} x {} pixels in {} channels", facts.width, facts.height, facts.frames,
                     colour_channels(facts));
}

/// Other units are usual here, as a clean image has had more light.
Findings content_findings(const Study& study, const Indices& pairs) {
  std::vector<PairContent> contents(pairs.size());
  for_each_index(std::ssize(pairs), [&](std::int64_t place) {
    const Planes noisy = planes_of(study.image(pairs[place]));
    const Planes clean = clean_planes(study, pairs[place], noisy);
    const auto middle = [](const at::Tensor& values) {
      const at::Tensor plane = values.select(1, values.size(1) / 2).mean(0);
      return (plane - plane.min()) / (plane.max() - plane.min()).clamp_min(1e-30);
    };
    const PairContent content = compare_content(middle(noisy.values), middle(clean.values));
    const Case& pair = study[pairs[place]];
    contents[place] = {pair.file(), pair.file(kCleanImage), content.correlation, content.shift};
  });
  return pair_content_findings(contents);
}

}  // namespace

Listing NoisyReader::list(const Path& data, bool is_validation) {
  const Path& clean = is_validation ? options_.val_clean : options_.clean;
  for (const Path& folder : {data, clean}) {
    if (!folder.empty() && !std::filesystem::is_directory(folder)) {
      throw InputError("{}: expected a folder of images", folder.string());
    }
  }
  if (!clean.empty() && lies_within(data, clean)) {
    throw InputError(
        "{}: the clean images' folder holds the noisy ones too; give another, or none to learn "
        "from noisy images alone",
        clean.string());
  }
  Listing listing = list_subsets(data, [&](const Path& folder) {
    const Path own = folder == data || clean.empty()
                         ? Path()
                         : child_folder(clean, {lowercase(folder.filename().string())});
    return list_folder(folder, own.empty() ? clean : own);
  });
  if (listing.cases.empty()) {
    throw InputError("{}: found no noisy images, expected {}", data.string(), kImageFormatNames);
  }
  return listing;
}

Listing NoisyReader::list_inputs(const std::vector<Path>& inputs) {
  return with_input_places(Reader::list_inputs(inputs), inputs);
}

void NoisyReader::read_labels(Study& study) {
  const bool has_clean = has_clean_images(study);
  if (!has_clean && command_ == Command::score) {
    throw InputError(
        "without clean images there is nothing to score against; TRUTH is the folder of the noisy "
        "ones, and --clean names the others");
  }
  Indices pairs;
  for (std::int64_t index = 0; index < study.size() && has_clean; ++index) {
    Case& noisy = study.cases[index];
    if (noisy.fault) {
      continue;
    }
    const auto refuse = [&](const std::string& cause) {
      noisy.fault = {FindingKind::unsuited,
                     Severity::error,
                     fmt::format("{}: {}", noisy.place(), cause),
                     {noisy.place()}};
    };
    if (!noisy.images.contains(kCleanImage)) {
      refuse("it has no clean image, and others have; --clean and --val-clean name their folders");
    } else if (const std::string shape = shape_text(noisy.facts(kCleanImage));
               shape != shape_text(noisy.facts())) {
      refuse(fmt::format("it has {}, and its clean image {}", shape_text(noisy.facts()), shape));
    } else {
      // Several exposures of one clean image are one scene.
      noisy.whole_content = noisy.facts(kCleanImage).is_blank ? 0 : noisy.facts(kCleanImage).digest;
      noisy.whole =
          noisy.whole_content == 0 ? "" : "the clean image " + checksum_text(noisy.whole_content);
      pairs.push_back(index);
    }
  }
  append(study.findings, content_findings(study, pairs));
}

bool has_clean_images(const Study& study) {
  return std::ranges::any_of(study.cases,
                             [](const Case& one) { return one.images.contains(kCleanImage); });
}

at::Tensor Planes::data_of(const at::Tensor& like) const {
  return missing.defined() ? like.masked_select(~missing) : like;
}

Planes planes_of(const Image& image) {
  const auto planes = [&](const at::Tensor& pixels) {
    return pixels.slice(3, 0, colour_channels(image)).movedim(3, 0);
  };
  return {with_white_high(planes(image.pixels), range_for(image.dicom, 0, image.full_scale))
              .to(at::kFloat)
              .contiguous(),
          image.missing.defined() ? planes(image.missing.expand_as(image.pixels)) : at::Tensor()};
}

Planes clean_planes(const Study& study, std::int64_t index, const Planes& noisy) {
  Planes clean = planes_of(study.image(index, kCleanImage));
  if (noisy.missing.defined()) {
    clean.missing = clean.missing.defined() ? clean.missing | noisy.missing : noisy.missing;
  }
  return clean;
}

at::Tensor pixels_like(const at::Tensor& values, const Image& source) {
  const at::Tensor pixels = source.pixels.clone();
  const double ceiling = pixels.scalar_type() == at::kByte ? UINT8_MAX : UINT16_MAX;
  pixels.slice(3, 0, values.size(0))
      .movedim(3, 0)
      .copy_(pixels.is_floating_point() ? values : values.clamp(0, ceiling).round_());
  return pixels;
}

at::Tensor fitted_to(const at::Tensor& from, const Planes& to) {
  at::Tensor fitted = at::empty_like(from);
  for (std::int64_t channel = 0; channel < from.size(0); ++channel) {
    const Planes wanted{to.values[channel],
                        to.missing.defined() ? to.missing[channel] : at::Tensor()};
    const at::Tensor x = wanted.data_of(from[channel]);
    const at::Tensor y = wanted.data_of(wanted.values);
    const auto mean_x = x.mean(at::kDouble).nan_to_num().item<double>();
    const auto mean_y = y.mean(at::kDouble).nan_to_num().item<double>();
    const auto variance = (x - mean_x).square_().sum(at::kDouble).item<double>();
    const double gain =
        variance > 0 ? (x - mean_x).mul_(y - mean_y).sum(at::kDouble).item<double>() / variance : 0;
    fitted[channel].copy_((from[channel] - mean_x).mul_(gain).add_(mean_y));
  }
  return fitted;
}

}  // namespace fovea::denoise

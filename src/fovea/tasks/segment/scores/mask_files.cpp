#include "fovea/tasks/segment/scores/mask_files.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/data/scan_files.h"
#include "fovea/tasks/segment/model/segmenter.h"
#include "fovea/tasks/segment/scores/outlines.h"
#include "fovea/tasks/segment/scores/scorer.h"
#include "fovea/workflow/predict/outputs.h"

namespace fovea::segment {
namespace {

constexpr const char* kProbabilitiesMark = "_probabilities";
constexpr const char* kOutlinesMark = "_outlines";

Path renamed(const Path& name, const std::string& ending) {
  return name.parent_path() / fitting_file_name(without_image_suffix(name.filename()), ending);
}

/// The scan's own name and format, where that holds labels exactly.
Path mask_name(const Case& scan, const LabelSet& labels) {
  const Path& name = scan.as<ScanDetail>().output;
  const ImageFacts& facts = scan.facts();
  const std::string suffix = lowercase(name.extension().string());
  if (!volume_suffix(name).empty() || suffix == ".tif" || suffix == ".tiff") {
    return name;
  }
  if (facts.frames > 1) {
    return renamed(name, facts.described.place.geometry ? ".nii.gz" : ".tif");
  }
  const bool fits_png =
      labels.are_colours || (labels.values.front() > 0 && labels.values.back() <= UINT16_MAX);
  return renamed(name, fits_png && !facts.described.place.map ? ".png" : ".tif");
}

class MaskWriter : public PredictionWriter {
 public:
  MaskWriter(const Study& study, LabelSet labels, const Options& options,
             const Destination& destination)
      : study_(study),
        labels_(std::move(labels)),
        is_out_of_fold_(destination.purpose == Purpose::out_of_fold),
        path_(is_out_of_fold_ ? destination.path / "oof" : destination.path),
        folder_(open_output_folder(path_, study, {.overwrite = destination.overwrite})),
        measurements_(folder_->stage(kMeasurementsFile),
                      {"image", "label", "name", "voxels", "size", "unit", "x", "y", "z"}) {
    if (!options.draw.empty()) {
      drawings_ =
          absolute_path(options.draw) == absolute_path(path_)
              ? folder_
              : open_output_folder(options.draw, study, {.overwrite = destination.overwrite});
    }
    Findings findings;
    std::map<Path, std::string> sources;
    for (const Case& scan : study.cases) {
      const Path& name = names_.emplace_back(mask_name(scan, labels_));
      if (const auto [other, is_new] = sources.emplace(name, scan.name); !is_new) {
        findings.push_back(
            {FindingKind::unsuited, Severity::error,
             fmt::format(
                 "{}: it and {} would both become {}; rename one, or give the folder above both",
                 scan.name, other->second, (path_ / name).string())});
      }
      folder_->stage(name);
    }
    require_no_errors(findings);
  }

  void add(std::int64_t index, const Fields& predicted) override {
    const ImageFacts& facts = study_[index].facts();
    const Path& name = names_[index];
    const at::Tensor& mask = predicted[kMaskField];
    const bool is_volume_file = !volume_suffix(name).empty();
    write_mask(folder_->stage(name), mask, facts.described, labels_.are_colours && !is_volume_file);
    measure(name, mask, facts);
    if (predicted.has(kProbabilitiesField)) {
      write_image(folder_->stage(renamed(
                      name, kProbabilitiesMark + (is_volume_file ? volume_suffix(name) : ".tif"))),
                  {.pixels = predicted[kProbabilitiesField],
                   .described = {.place = facts.described.place,
                                 .has_depth = facts.described.has_depth,
                                 .time_points = facts.described.time_points}});
    }
    if (drawings_ != nullptr) {
      write_png(drawings_->stage(renamed(name, kOutlinesMark + std::string(".png"))),
                drawing(index, mask));
    }
  }

  Json commit() override {
    measurements_.commit();
    if (drawings_ != nullptr && drawings_ != folder_) {
      drawings_->commit();
    }
    folder_->commit();
    return {{is_out_of_fold_ ? "oof" : "out", path_.string()}};
  }

 private:
  /// Every class has a row, as an absent organ is a result too.
  void measure(const Path& name, const at::Tensor& mask, const ImageFacts& facts) {
    std::map<std::int64_t, RegionFacts> regions = region_facts(mask);
    regions.erase(0);
    for (std::size_t position = 0; !labels_.are_instances && position < labels_.values.size();
         ++position) {
      regions.try_emplace(labels_.values[position]);
    }
    const SizeUnit unit(facts);
    for (const auto& [value, region] : regions) {
      const auto centre = [&](std::size_t axis) {
        return region.voxels > 0 ? fmt::format("{:.2f}", region.centre[axis]) : "";
      };
      measurements_.write_row(
          {name.generic_string(), std::to_string(value),
           labels_.names[labels_.position_of(value).value_or(0)], std::to_string(region.voxels),
           csv_number(static_cast<float>(static_cast<double>(region.voxels) * unit.voxel)),
           unit.name, centre(2), centre(1), centre(0)});
    }
  }

  /// A volume's three planes stand side by side.
  at::Tensor drawing(std::int64_t index, const at::Tensor& mask) const {
    const std::int64_t side =
        std::clamp<std::int64_t>(std::max(mask.size(1), mask.size(2)), 512, 4096);
    const std::vector<Plane> planes = planes_of(study_, index, {mask}, side);
    const std::int64_t height = std::ranges::max(planes, {}, [](const Plane& plane) {
                                  return plane.picture.size(0);
                                }).picture.size(0);
    std::vector<at::Tensor> pictures;
    for (const Plane& plane : planes) {
      pictures.push_back(
          at::constant_pad_nd(with_outlines(plane.picture, plane.labels.front(), labels_),
                              {0, 0, 0, 0, 0, height - plane.picture.size(0)}));
    }
    return (at::cat(pictures, 1) * 255).round_().to(at::kByte);
  }

  const Study& study_;
  LabelSet labels_;
  bool is_out_of_fold_;
  Path path_;
  std::shared_ptr<OutputFolder> folder_;
  std::shared_ptr<OutputFolder> drawings_;
  CsvWriter measurements_;
  std::vector<Path> names_;
};

class MaskFolder : public PredictionFiles {
 public:
  MaskFolder(const Path& path, const Study& truth) : truth_(truth), files_(collect_images({path})) {
    std::erase_if(files_, [](const Path& file) {
      const std::string stem = without_image_suffix(file);
      return stem.ends_with(kProbabilitiesMark) || stem.ends_with(kOutlinesMark);
    });
    // A prediction has the name of its scan, or that of the true mask.
    std::set<std::string> scans;
    std::map<std::string, std::string> scan_of_file;
    for (const Case& scan : truth.cases) {
      scans.insert(image_key(scan.name));
      for (const auto& [role, source] : scan.images) {
        const auto [entry, is_new] =
            scan_of_file.emplace(image_key(source.path.string()), scan.name);
        entry->second = is_new || entry->second == scan.name ? scan.name : "";
      }
    }
    for (const Path& file : files_) {
      const std::string name = file == path ? file.filename() : file.lexically_relative(path);
      const auto owner = scan_of_file.find(image_key(name));
      entries_.push_back(
          {scans.contains(image_key(name)) || owner == scan_of_file.end() || owner->second.empty()
               ? name
               : owner->second});
    }
  }

  std::vector<Entry> entries() const override { return entries_; }

  Fields read(std::size_t entry, std::int64_t index) const override {
    const LabelSet& labels = labels_of(truth_);
    at::Tensor mask = read_case_mask(truth_[index], files_[entry]).labels;
    std::map<std::int64_t, RegionFacts> regions = region_facts(mask);
    regions.erase(0);
    if (labels.are_instances) {
      return {{kMaskField, mask}};
    }
    if (std::ssize(regions) > kMostClasses) {
      throw InputError(
          "{}: it has {} values; expected labels, and neither probabilities nor the numbers of "
          "objects",
          files_[entry].string(), regions.size());
    }
    if (labels.is_binary() && regions.size() == 1 &&
        (regions.contains(1) || regions.contains(255))) {
      mask = relabelled(mask, {{regions.begin()->first, labels.values.front()}}, at::kByte);
    }
    return {{kMaskField, mask}};
  }

 private:
  const Study& truth_;
  std::vector<Path> files_;
  std::vector<Entry> entries_;
};

}  // namespace

std::unique_ptr<PredictionWriter> mask_writer(const Study& study, const LabelSet& labels,
                                              const Options& options,
                                              const Destination& destination) {
  return std::make_unique<MaskWriter>(study, labels, options, destination);
}

LabelSet labels_of_predictions(const Path& folder) {
  const Path file = folder / kMeasurementsFile;
  LabelSet labels;
  // Only objects can leave it without a row.
  if (!std::filesystem::is_regular_file(file) ||
      !read_file_start(file, 64).starts_with("image,label,name,voxels")) {
    return labels;
  }
  if (read_lines(file).size() < 2) {
    return {.are_instances = true};
  }
  const Table table = read_table(file);
  for (const TableRow& row : table.rows) {
    const std::optional<std::int64_t> value = parse_integer(row.cells[1]);
    labels.are_instances |= row.cells[2] == kObjectName;
    if (!labels.are_instances && value.value_or(0) != 0 && !labels.position_of(*value)) {
      labels.add(*value, row.cells[2]);
    }
  }
  return labels;
}

std::unique_ptr<PredictionFiles> open_masks(const Path& path, const Study& truth) {
  return std::make_unique<MaskFolder>(path, truth);
}

}  // namespace fovea::segment

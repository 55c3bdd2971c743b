#include "fovea/tasks/diffusion/data/event_reader.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>

#include "fovea/base/error.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/io/image/no_data.h"
#include "fovea/tasks/diffusion/data/field_audit.h"
#include "fovea/tasks/diffusion/model/unet_sizes.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kLabelsInNames = 3;

/// `pixels`: dense [H, W, C].
void require_usable_values(const at::Tensor& pixels, bool takes_log1p, bool has_no_data,
                           const std::string& place) {
  const std::span values(pixels.const_data_ptr<float>(), static_cast<std::size_t>(pixels.numel()));
  const float floor = takes_log1p ? -1 : -INFINITY;
  const auto bad = std::ranges::find_if(values, [&](float value) {
    return std::isnan(value) ? !has_no_data : std::isinf(value) || value <= floor;
  });
  if (bad != values.end()) {
    const std::int64_t cell = (bad - values.begin()) / pixels.size(2);
    throw InputError(
        "{} holds {} at row {}, column {} of the field; expected {}", place, *bad,
        cell / pixels.size(1), cell % pixels.size(1),
        std::isfinite(*bad) ? "values above -1 for log1p"
        : std::isnan(*bad)
            ? "finite float32 values, or an attribute _FillValue, which makes NaN no data"
            : "finite float32 values");
  }
}

std::int64_t count_labels(const Cases& events, const Reading& reading, EventUse use) {
  if (reading.label_count) {
    return *reading.label_count;
  }
  if (use != EventUse::truth && reading.label_dataset.empty() && reading.label_rule != "none") {
    return kLabelsInNames;
  }
  std::int64_t largest = 0;
  for (const Case& event : events) {
    largest = event.fault ? largest : std::max(largest, label_of(event));
  }
  return std::min(largest, kMostLabels - 1) + 1;
}

}  // namespace

Listing EventReader::list_files(const std::vector<EventFile>& files) {
  if (!std::exchange(is_settled_, true)) {
    settle_reading(reading_, paths_of(files));
  }
  Listing listing;
  for (const EventFile& file : files) {
    Cases events = list_events(file, reading_, rules_.use);
    std::ranges::move(events, std::back_inserter(listing.cases));
  }
  return listing;
}

Listing EventReader::list(const Path& data, bool /*is_validation*/) {
  const auto list_one = [&](const Path& path) {
    return list_files(list_event_files(path, reading_));
  };
  Listing listing = list_subsets(data, list_one);
  for (Case& event : listing.cases) {
    // Stored splits say "val/", whatever the folder is called.
    if (event.subset) {
      event.name.replace(0, event.name.find('/'), subset_name(*event.subset));
    }
  }
  return listing;
}

Listing EventReader::list_inputs(const std::vector<Path>& inputs) {
  Listing listing = list_files(list_input_files(inputs, reading_));
  mark_misfits(listing.cases, count_labels(listing.cases, reading_, rules_.use));
  return listing;
}

ReaderTraits EventReader::traits() const {
  // Emulator::check() tells of any other size, however close.
  return {.has_near_duplicates = false, .size_matters = false};
}

Image EventReader::cropped_image(at::Tensor field, bool is_target, bool has_no_data,
                                 const std::string& place) const {
  const std::optional<Crop> crop = parse_crop(reading_.crop);
  if (crop && !(is_target && has_size_of(*crop, field.size(1), field.size(2)))) {
    field = apply_crop(field, *crop, place);
  }
  // A copy, so that a cached field does not keep what was cut off.
  const at::Tensor pixels = field.permute({1, 2, 0}).clone(at::MemoryFormat::Contiguous);
  require_usable_values(pixels,
                        is_target ? rules_.target_takes_log1p : rules_.condition_takes_log1p,
                        has_no_data, place);
  return {.pixels = pixels.unsqueeze(0),
          .format = "hdf5",
          .described = {.no_data = has_no_data ? std::optional(kNanIsNoData) : std::nullopt}};
}

Image EventReader::decode(const Case& listed, const std::string& role,
                          const ImageReadOptions& /*options*/) const {
  const ImageSource& source = listed.images.at(role);
  const Event& event = listed.as<Event>();
  const bool is_target = event.target && role == target_role(listed);
  std::vector<at::Tensor> parts;
  std::string place;
  Image image{.format = "hdf5"};
  for (const Hdf5Fields& fields : is_target ? *event.target : *event.condition) {
    const at::Tensor field = files_.read(fields, source.row.value_or(0));
    // Later, the study compares the values themselves.
    if (!source.facts.readable) {
      require_unchanged(fields);
    }
    place = fmt::format("{}: '{}'", listed.place(), fields.variable.name);
    const Image own = cropped_image(field.dim() == 2 ? field.unsqueeze(0) : field, is_target,
                                    fields.variable.packing.has_no_data, place);
    parts.push_back(own.pixels);
    image.described = own.described.no_data ? own.described : image.described;
  }
  image.pixels = parts.size() == 1 ? parts.front() : at::cat(parts, 3);
  if (rules_.use == EventUse::prediction && image.described.no_data &&
      image.pixels.isnan().all().item<bool>()) {
    throw InputError("{} is all no data; expected a condition to draw samples for", place);
  }
  return image;
}

void EventReader::read_labels(Study& study) {
  leave_out_events_without_data(study.cases);
  const std::int64_t label_count = count_labels(study.cases, reading_, rules_.use);
  mark_misfits(study.cases, label_count);
  append(study.findings, zero_tail_findings(study.cases));
  // Unlabelled events have no class to be short of.
  for (std::int64_t label = 0; label_count > 1 && label < label_count; ++label) {
    study.classes.push_back(std::to_string(label));
  }
  for (Case& event : study.cases) {
    if (!event.fault && label_count > 1) {
      event.classes = {label_of(event)};
    }
  }
  relate_events(study.cases, label_count, rules_.use == EventUse::training);
  if (rules_.use == EventUse::truth) {
    for_each_index(study.size(), [&](std::int64_t index) {
      Case& event = study.cases[index];
      if (!event.fault && has_condition(event)) {
        event.input_checksum = field_checksum(condition_of(study, index));
      }
    });
  }
}

Case EventReader::hold(const at::Tensor& condition, const std::string& name) const {
  const auto image = std::make_shared<const Image>(cropped_image(condition, false, false, name));
  return {.name = name,
          .images = {{kMainImage, {.path = name, .held = image}}},
          .detail = Event{reading_.label.value_or(0),
                          {image->channels(), 0, image->height(), image->width()}}};
}

}  // namespace fovea::diffusion

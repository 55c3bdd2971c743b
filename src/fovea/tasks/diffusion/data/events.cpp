#include "fovea/tasks/diffusion/data/events.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "fovea/base/files/checksum.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::diffusion {
namespace {

class EventDataset : public Dataset {
 public:
  EventDataset(const Study& study, Indices indices)
      : study_(study),
        indices_(std::move(indices)),
        has_gaps_(std::ranges::any_of(indices_, [&](std::int64_t index) {
          return no_data_count(study[index].facts(target_role(study[index]))) > 0;
        })) {}

  std::int64_t size() const override { return std::ssize(indices_); }
  Fields get(const Draw& draw) const override {
    const std::int64_t index = indices_[draw.index];
    const auto [target, missing] = masked_target(study_, index);
    Fields event = {{"condition", condition_of(study_, index)},
                    {"target", target},
                    {"label", at::scalar_tensor(label_of(study_[index]), at::kLong)}};
    if (has_gaps_) {
      event.set("missing", missing.defined() ? missing : at::zeros_like(target, at::kBool));
    }
    return event;
  }

 private:
  const Study& study_;
  Indices indices_;
  bool has_gaps_;
};

MaskedField planes_of_field(const Image& image) {
  const auto planes = [](const at::Tensor& pixels) {
    return pixels.defined() ? pixels[0].permute({2, 0, 1}).contiguous() : pixels;
  };
  return {planes(image.pixels), planes(image.missing)};
}

/// 0 if every field is blank.
std::uint64_t joined_digest(const Case& event, std::uint64_t ImageFacts::* digest) {
  std::uint64_t joined = 0;
  bool is_blank = true;
  for (const auto& [role, source] : event.images) {
    joined = checksum(checksum_text(source.facts.*digest), joined);
    is_blank = is_blank && source.facts.is_blank;
  }
  return is_blank ? 0 : joined;
}

}  // namespace

const EventShape& shape_of(const Study& study) { return study.cases.at(0).as<Event>().shape; }

std::int64_t label_of(const Case& event) { return event.as<Event>().label; }

bool has_condition(const Case& event) { return event.as<Event>().shape.condition_channels > 0; }

const char* target_role(const Case& event) { return has_condition(event) ? "target" : kMainImage; }

at::Tensor condition_of(const Study& study, std::int64_t index) {
  return masked_condition(study, index).values;
}

at::Tensor target_of(const Study& study, std::int64_t index) {
  return masked_target(study, index).values;
}

at::Tensor MaskedField::blanked(const at::Tensor& cells, double value) const {
  return missing.defined() ? cells.masked_fill(missing, value) : cells;
}

MaskedField masked_condition(const Study& study, std::int64_t index) {
  return planes_of_field(study.image(index));
}

MaskedField masked_target(const Study& study, std::int64_t index) {
  return planes_of_field(study.image(index, target_role(study[index])));
}

std::uint64_t field_checksum(const at::Tensor& field) { return checksum(tensor_bytes(field)); }

std::shared_ptr<Dataset> event_dataset(const Study& study, Indices indices) {
  return std::make_shared<EventDataset>(study, std::move(indices));
}

void relate_events(Cases& events, std::int64_t label_count, bool for_training) {
  std::unordered_map<std::uint64_t, std::vector<Case*>> by_condition;
  std::size_t usable = 0;
  for (Case& event : events) {
    if (event.fault) {
      continue;
    }
    ++usable;
    event.content = joined_digest(event, &ImageFacts::digest);
    event.turned_content = joined_digest(event, &ImageFacts::turned_digest);
    if (has_condition(event)) {
      by_condition[event.facts().digest].push_back(&event);
    }
  }
  // Where most events share one condition, that is the data's nature and no leak.
  const bool mostly_one = std::ranges::any_of(by_condition, [&](const auto& entry) {
    return std::ssize(entry.second) > label_count && 2 * entry.second.size() > usable;
  });
  for (const auto& [digest, sharing] : by_condition) {
    for (Case* event : sharing) {
      event->whole = mostly_one ? "" : "the condition of " + sharing.front()->name;
      // In scoring, it is the model's training data that decide whether a condition counts.
      event->whole_content = mostly_one && for_training ? 0 : digest;
    }
  }
}

}  // namespace fovea::diffusion

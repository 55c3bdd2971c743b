#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fovea/data/study/reader.h"
#include "fovea/tasks/diffusion/data/event_listing.h"

namespace fovea::diffusion {

struct EventRules {
  EventUse use = EventUse::training;
  /// With log1p, values must be above -1.
  bool condition_takes_log1p = false;
  bool target_takes_log1p = false;
};

/// HDF5 files as events: each a whole file, or one row of a file with a sample axis.
class EventReader : public Reader {
 public:
  /// What `reading` leaves open is settled by the first files that are listed.
  EventReader(Reading reading, const EventRules& rules)
      : reading_(std::move(reading)), rules_(rules) {}

  const Reading& reading() const { return reading_; }

  Listing list(const Path& data, bool is_validation) override;
  Listing list_inputs(const std::vector<Path>& inputs) override;
  ReaderTraits traits() const override;
  Image decode(const Case& listed, const std::string& role,
               const ImageReadOptions& options) const override;
  void read_labels(Study& study) override;

  /// The one event of a condition that is in memory, as float32 [C, H, W] before the crop. `name`
  /// starts an error's message.
  Case hold(const at::Tensor& condition, const std::string& name) const;

 private:
  Listing list_files(const std::vector<EventFile>& files);
  Image cropped_image(at::Tensor field, bool is_target, bool has_no_data,
                      const std::string& place) const;

  Reading reading_;
  EventRules rules_;
  bool is_settled_ = false;
  Hdf5FieldReader files_;
};

}  // namespace fovea::diffusion

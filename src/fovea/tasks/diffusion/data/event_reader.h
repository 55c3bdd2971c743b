#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/sample.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/tasks/diffusion/data/event_files.h"
#include "fovea/tasks/diffusion/data/reading.h"

namespace fovea::diffusion {

inline constexpr std::int64_t kMostFieldValues = std::int64_t{1} << 26;
inline constexpr std::int64_t kMostEventsInFile = 10'000'000;

/// One sample: a whole file, or one row of a file with a leading sample axis.
struct Event {
  Path file;
  std::optional<std::int64_t> row;
  /// The file's name, and "[row]".
  std::string name;
  std::int64_t label = 0;
  /// Of the float32 values after the crop; 0 for a field that is not read.
  std::uint64_t condition_checksum = 0;
  std::uint64_t target_checksum = 0;

  /// Starts a message.
  std::string place() const;
  std::string name_of_file() const { return row ? name.substr(0, name.rfind('[')) : name; }
};

/// Reads events as a settled Reading says, from any thread. A field whose data set name is empty
/// is left out. Every failure is an InputError that names the file.
class EventReader {
 public:
  explicit EventReader(const Reading& reading);

  /// Without labels and checksums.
  std::vector<Event> events_in(const EventFile& file) const;
  /// One for each of the file's `count` events. Their range is not checked.
  std::vector<std::int64_t> labels_in(const Path& file, std::int64_t count) const;
  /// "condition" and "target": float32 [C, H, W], dense, cropped and otherwise as stored.
  Fields read(const Event& event) const;

 private:
  std::shared_ptr<const Hdf5Reader> open(const Path& file) const;
  bool has_sample_axis(const EventFile& file, const std::vector<Hdf5Dataset>& fields) const;

  Reading reading_;
  std::optional<Crop> crop_;
  mutable std::mutex mutex_;
  /// An open file keeps its expanded chunks, which serve many rows.
  mutable std::deque<std::shared_ptr<const Hdf5Reader>> recent_files_;
};

}  // namespace fovea::diffusion

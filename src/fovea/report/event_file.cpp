// An event file is a row of records: length, its checksum, an Event message of TensorFlow's
// event.proto, and its checksum.
#include "fovea/report/event_file.h"

#include <crc32c/crc32c.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <ctime>

#include "fovea/base/protobuf.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

using protobuf::bytes_field;
using protobuf::raw_bytes;

constexpr std::string_view kEventFilePrefix = "events.out.tfevents.";
constexpr std::string_view kEventFileSuffix = ".fovea";

constexpr int kWallTimeField = 1;
constexpr int kStepField = 2;
constexpr int kFileVersionField = 3;
constexpr int kSummaryField = 5;
constexpr int kSummaryValueField = 1;
constexpr int kTagField = 1;
constexpr int kSimpleValueField = 2;
/// A `session_log` of status START, on which a TensorBoard forgets what an earlier file gave it.
constexpr std::string_view kSessionStart = "\x3A\x02\x08\x01";
/// Past the length, its checksum and the key.
constexpr std::size_t kWallTimeOffset = 13;

/// CRC-32C, rotated and offset as TensorFlow stores it.
std::uint32_t masked_crc(std::string_view bytes) {
  return std::rotr(crc32c::Crc32c(bytes.data(), bytes.size()), 15) + 0xA282EAD8U;
}

std::string event_record(double wall_time, std::string_view fields) {
  const std::string event = protobuf::double_field(kWallTimeField, wall_time).append(fields);
  const std::string length = raw_bytes<std::uint64_t>(event.size());
  return length + raw_bytes(masked_crc(length)) + event + raw_bytes(masked_crc(event));
}

/// The rows of one table as events, taken in order.
class RowEvents {
 public:
  /// A column's tag is `prefix` and its name, or for "val_auc" and the like, "val/auc".
  RowEvents(const NumberTable& table, const std::string& prefix) : table_(table) {
    for (const std::string& name : table.names) {
      std::string tag = prefix + name;
      for (const std::string side : {"train_", "val_", "val_ema_"}) {
        if (name.starts_with(side)) {
          tag = side.substr(0, side.size() - 1) + "/" + name.substr(side.size());
        }
      }
      tags_.push_back(name == "step" ? "" : bytes_field(kTagField, tag));
    }
  }

  bool is_done() const { return row_ == table_.rows(); }
  void advance() { ++row_; }

  std::string fields() const {
    std::string summary;
    for (std::size_t column = 0; column < tags_.size(); ++column) {
      const double value = table_.columns[column][row_];
      // A step without a finite loss is still a step; an epoch without validation has no score.
      if (!tags_[column].empty() && (!std::isnan(value) || table_.names[column] == "loss")) {
        summary += bytes_field(
            kSummaryValueField,
            tags_[column] + protobuf::float_field(kSimpleValueField, static_cast<float>(value)));
      }
    }
    return protobuf::integer_field(kStepField,
                                   static_cast<std::int64_t>(table_.column("step")[row_])) +
           bytes_field(kSummaryField, summary);
  }

 private:
  const NumberTable& table_;
  std::vector<std::string> tags_;
  std::size_t row_ = 0;
};

using FitEvents = std::array<RowEvents, 2>;

FitEvents events_of(const FitRecord& fit) {
  return {RowEvents(fit.steps, "step/"), RowEvents(fit.history, "epoch/")};
}

std::array<std::string, 2> opening_fields() {
  return {bytes_field(kFileVersionField, "brain.Event:2"), std::string(kSessionStart)};
}

/// Takes a record off `bytes` if it is the one of these fields, written at any time.
bool take_record(std::string_view& bytes, std::string_view fields) {
  double wall_time = 0;
  if (bytes.size() < kWallTimeOffset + sizeof wall_time) {
    return false;
  }
  std::memcpy(&wall_time, bytes.data() + kWallTimeOffset, sizeof wall_time);
  const std::string record = event_record(wall_time, fields);
  const bool matches = bytes.starts_with(record);
  bytes.remove_prefix(matches ? record.size() : 0);
  return matches;
}

/// Whether a file holds nothing but the first rows of each table, which `events` then move past.
bool pass_written_events(std::string_view bytes, FitEvents& events) {
  for (const std::string& fields : opening_fields()) {
    if (!take_record(bytes, fields)) {
      return false;
    }
  }
  while (!bytes.empty()) {
    const auto written = std::ranges::find_if(events, [&](const RowEvents& rows) {
      return !rows.is_done() && take_record(bytes, rows.fields());
    });
    if (written == events.end()) {
      return false;
    }
    written->advance();
  }
  return true;
}

std::string remaining_records(FitEvents events, double wall_time) {
  std::string bytes;
  for (RowEvents& rows : events) {
    for (; !rows.is_done(); rows.advance()) {
      bytes += event_record(wall_time, rows.fields());
    }
  }
  return bytes;
}

std::vector<Path> own_event_files(const Path& folder) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(kEventFilePrefix) && name.ends_with(kEventFileSuffix)) {
      files.push_back(entry.path());
    }
  }
  return files;
}

}  // namespace

void update_event_file(const Path& folder, const FitRecord& fit) {
  make_folder(folder);
  const std::vector<Path> files = own_event_files(folder);
  const auto now = static_cast<double>(std::time(nullptr));
  if (FitEvents events = events_of(fit);
      files.size() == 1 && pass_written_events(read_file(files.front()), events)) {
    append_to_file(files.front(), remaining_records(events, now), false);
    return;
  }

  // TensorBoard moves on only to a file whose name sorts later.
  auto number = static_cast<std::int64_t>(now);
  for (const Path& file : files) {
    const std::int64_t earlier = parse_integer(split(file.stem().string(), '.').back()).value_or(0);
    number = std::clamp(earlier, number - 1, 2 * number) + 1;
    std::filesystem::remove(file);
  }
  std::string bytes;
  for (const std::string& fields : opening_fields()) {
    bytes += event_record(now, fields);
  }
  write_file(folder / fmt::format("{}{}{}", kEventFilePrefix, number, kEventFileSuffix),
             bytes + remaining_records(events_of(fit), now));
}

}  // namespace fovea

#include "fovea/tasks/detect/data/tile_record.h"

#include "fovea/base/error.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/data/study/split/split.h"
#include "fovea/io/table/text_file.h"

namespace fovea::detect {
namespace {

constexpr const char* kTileRecordName = "tiles.json";
constexpr int kTileRecordVersion = 1;

}  // namespace

void visit(TileSource& source, const auto& field) {
  field("name", source.name);
  field("content", source.content);
  field("whole", source.whole);
}

void visit(TileRecord& record, const auto& field) {
  int version = kTileRecordVersion;
  field("version", version);
  if (version > kTileRecordVersion) {
    throw InputError("it has version {}, which needs a newer Fovea", version);
  }
  field("tiling", record.tiling);
  field("classes", record.classes);
  field("range", record.range, kMayBeAbsent);
  field("sources", record.sources, kMayBeAbsent);
}

std::optional<TileRecord> read_tile_record(const Path& folder) {
  TileRecord record{.folder = absolute_path(folder)};
  if (!std::filesystem::exists(folder / kTileRecordName) &&
      parse_subset(record.folder.filename().string())) {
    record.folder = record.folder.parent_path();
  }
  const Path path = record.folder / kTileRecordName;
  if (!std::filesystem::exists(path)) {
    return std::nullopt;
  }
  const std::string source = path.string() + ": not a usable record of `fovea tile`";
  const Json json = parse_json(read_text(path), source);
  try {
    fields_from_json(record, json);
    require_valid(record.tiling);
  } catch (const std::exception& fault) {
    throw InputError("{}: {}", source, fault.what());
  }
  return record;
}

void write_tile_record(const Path& folder, const TileRecord& record) {
  write_file(folder / kTileRecordName, json_text(fields_to_json(record), 2) + "\n");
}

}  // namespace fovea::detect

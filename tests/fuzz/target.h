#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// One parser, as the fuzzer and the unit tests drive it. Both functions may use `folder`.
struct FuzzTarget {
  std::string_view name;
  /// Valid inputs, which between them reach most of the parser.
  std::vector<std::string> (*seeds)(const Path& folder);
  /// Reads the input as a command would, and uses the result.
  void (*read)(std::string_view input, const Path& folder);
};

extern const FuzzTarget kVolumeTarget;
extern const FuzzTarget kPickleTarget;
extern const FuzzTarget kSafetensorsTarget;
extern const FuzzTarget kCheckpointTarget;
extern const FuzzTarget kTableTarget;
extern const FuzzTarget kBoxesTarget;
extern const FuzzTarget kSplitTarget;
extern const FuzzTarget kDicomTarget;
extern const FuzzTarget kBmpTarget;
extern const FuzzTarget kTiffTarget;
extern const FuzzTarget kNnunetTarget;
extern const FuzzTarget kNpyTarget;

std::span<const FuzzTarget* const> fuzz_targets();

/// False if the input is refused as it should be, by an InputError that names the file.
/// Any exception from here is a finding.
bool accepts(const FuzzTarget& target, std::string_view input, const Path& folder);

/// Writes without the sync of write_file(), which would be most of a trial's time.
Path place_input(const Path& path, std::string_view bytes);

/// Throws unless a parser kept what its header promises.
void require_promise(bool is_kept, std::string_view promise);

}  // namespace fovea

// DOTA's Task 1 results: `Task1_<class>.txt`, with lines `<id> <score> x1 y1 ... x4 y4`.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/data/study/findings.h"
#include "fovea/tasks/detect/data/classes.h"
#include "fovea/tasks/detect/geometry/objects.h"

namespace fovea::detect {

/// Detections by the id of their image.
using Results = std::map<std::string, Detections>;

/// A file's stem as a result file holds it. What a line of UTF-8 would lose is written as \xNN:
/// other bytes, control characters, and blanks at either end.
std::string result_id(const std::string& stem);

/// One file per class, also where it is empty. Scores keep every digit of a float32, and so their
/// order and their ties.
void write_results(const Path& folder, const Results& results, const ClassNames& classes);

/// As the names of the files at `path` spell them, each once.
ClassNames classes_of_result_files(const Path& path);

/// Reads a folder of result files, or one of them. A class that is not yet in `classes` is added.
/// Throws one InputError with every malformed line.
Results read_results(const Path& path, ClassNames& classes, Findings& findings);

/// Moves the detections of each id that names a tile, and that `keep` does not hold, to the tile's
/// scene, and suppresses overlaps there. `tile_names` is as for scale_of().
Results merge_tile_results(const Results& results, const std::string& tile_names, double nms_iou,
                           const std::set<std::string>& keep = {});

}  // namespace fovea::detect

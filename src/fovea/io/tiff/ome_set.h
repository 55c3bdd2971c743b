// An OME-TIFF's images, which may be spread over the files of a folder.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/io/tiff/ome_xml.h"

namespace fovea {

/// The images that have a plane in the file at `path`, whose first page has `description`. Every
/// run names its file, and this one by its present name. Throws InputError, without the path.
std::vector<OmeImage> ome_images_in(const Path& path, std::string_view description);

/// The file `name` beside `path`. Throws if it is absent, or if the name leads elsewhere.
Path ome_file_beside(const Path& path, const std::string& name);

}  // namespace fovea

// Finds scans and their masks, as docs/reference/segment.md describes. It decodes no image.
#pragma once

#include "fovea/data/study/reader.h"
#include "fovea/io/table/table.h"
#include "fovea/tasks/segment/options.h"

namespace fovea::segment {

/// With `takes_masks_alone`, a folder without images to its masks is a truth too.
Listing list_folder_layout(const Path& data, const Options& options, bool takes_masks_alone);

/// Empty for a table that only picks among the cases of its folder.
std::optional<std::size_t> mask_column_of(const Table& table, const Options& options);
/// Without a `mask_column` the cases have only images.
Listing list_table_layout(const std::shared_ptr<const Table>& table, const Options& options,
                          std::optional<std::size_t> mask_column);

}  // namespace fovea::segment

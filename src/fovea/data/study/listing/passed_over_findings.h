#pragma once

#include <functional>

#include "fovea/data/study/case.h"

namespace fovea {

/// What `list` gives, with findings on all that its listings of folders passed over. A broken link
/// or an unreadable folder is an error, unless it `skips` those. If `list` throws an InputError,
/// that tells of them too, as they are its likely cause.
Listing list_and_count_the_rest(const std::function<Listing()>& list, bool skips);

}  // namespace fovea

#pragma once

namespace fovea {

/// The task of a model or a run whose network and data are the user's own code.
inline constexpr const char* kCustomTask = "custom";

}  // namespace fovea

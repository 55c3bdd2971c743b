#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "fovea/base/files/files.h"

namespace fovea {

/// An empty folder that goes away with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }
  Path operator/(const std::string& name) const { return path_ / name; }

 private:
  Path path_;
};

/// Passes if `action` throws an InputError whose message holds `part`.
::testing::AssertionResult refuses(const std::function<void()>& action, const std::string& part);

}  // namespace fovea

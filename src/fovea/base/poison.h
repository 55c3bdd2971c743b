// Memory that we manage ourselves is one valid block to AddressSanitizer, unless it is told
// otherwise. In any other build these do nothing.
#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define FOVEA_HAS_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define FOVEA_HAS_ASAN 1
#endif
#endif

#ifdef FOVEA_HAS_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace fovea {

#ifdef FOVEA_HAS_ASAN

inline constexpr bool kHasAddressSanitizer = true;
/// Makes any use of these bytes a reported fault.
inline void poison(const void* start, std::size_t bytes) {
  ASAN_POISON_MEMORY_REGION(start, bytes);
}
inline void unpoison(const void* start, std::size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
}

#else

inline constexpr bool kHasAddressSanitizer = false;
inline void poison(const void* /*start*/, std::size_t /*bytes*/) {}
inline void unpoison(const void* /*start*/, std::size_t /*bytes*/) {}

#endif

}  // namespace fovea

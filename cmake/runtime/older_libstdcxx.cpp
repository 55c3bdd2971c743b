// Python loads the system's libstdc++, which may be as old as GCC 12's. These are the two functions
// of later ones that our compiler's headers call.
#include <ios>
#include <string>

template void std::string::_M_replace_cold(char*, std::size_t, const char*, std::size_t,
                                           std::size_t);

extern "C" void initialise_standard_streams() __asm__("_ZSt21ios_base_library_initv");
void initialise_standard_streams() {}

// Until GCC 13, each program set the streams up by itself.
const std::ios_base::Init kStandardStreams;

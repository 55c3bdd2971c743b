#pragma once

#include <string>

namespace fovea::cluster {

/// For "localhost" and for numeric IPv4 addresses that never leave this machine.
bool is_loopback(const std::string& host);

/// A listening socket on a loopback address, and its port, which 0 leaves to the kernel.
struct Listener {
  int descriptor = -1;
  int port = 0;
};
Listener listen_on_loopback(const std::string& host, int port);

/// This machine's numeric address on the route to `host`; empty if there is no route.
/// Nothing is sent.
std::string own_address_toward(const std::string& host);

}  // namespace fovea::cluster

#include "fovea/train/cluster/addresses.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "fovea/base/error.h"

namespace fovea::cluster {
namespace {

// Connecting a datagram socket only looks up the route.
std::string source_address_for(const addrinfo& target) {
  const int probe = ::socket(target.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sockaddr_storage own{};
  socklen_t length = sizeof own;
  std::array<char, NI_MAXHOST> text{};
  auto* address = reinterpret_cast<sockaddr*>(&own);
  const bool is_known =
      ::connect(probe, target.ai_addr, target.ai_addrlen) == 0 &&
      ::getsockname(probe, address, &length) == 0 &&
      ::getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0;
  ::close(probe);
  return is_known ? text.data() : "";
}

}  // namespace

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" ||
         (::inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127."));
}

Listener listen_on_loopback(const std::string& host, int port) {
  sockaddr_in own{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
  ::inet_pton(AF_INET, host == "localhost" ? "127.0.0.1" : host.c_str(), &own.sin_addr);
  const int descriptor = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int reuse = 1;
  ::setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  auto* address = reinterpret_cast<sockaddr*>(&own);
  socklen_t length = sizeof own;
  if (::bind(descriptor, address, length) != 0 || ::listen(descriptor, SOMAXCONN) != 0 ||
      ::getsockname(descriptor, address, &length) != 0) {
    const std::string cause = std::generic_category().message(errno);
    ::close(descriptor);
    throw Error(cause);
  }
  return {descriptor, ntohs(own.sin_port)};
}

std::string own_address_toward(const std::string& host) {
  // All ranks must use one family, so IPv6 is only for hosts that have nothing else.
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo wanted{.ai_family = family, .ai_socktype = SOCK_DGRAM};
    addrinfo* found = nullptr;
    if (::getaddrinfo(host.c_str(), "9", &wanted, &found) == 0) {
      std::string address = source_address_for(*found);
      ::freeaddrinfo(found);
      if (!address.empty()) {
        return address;
      }
    }
  }
  return "";
}

}  // namespace fovea::cluster

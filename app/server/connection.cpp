#include "server/connection.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>

#include "option_values.h"

namespace spillway::server {
namespace {

struct SocketEnd {
    std::string address;
    int port = -1;

    bool operator==(const SocketEnd&) const = default;
};

/// `query` is getsockname or getpeername.
SocketEnd end_of(int descriptor, int (*query)(int, sockaddr*, socklen_t*)) {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    if (query(descriptor, address, &size) != 0 ||
        getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return {};
    }
    return {host.data(), parse_number<int>(port.data()).value_or(-1)};
}

}  // namespace

Connection::Connection(int local_port, const std::string& remote_address, int remote_port) {
    std::error_code without_proc;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", without_proc)) {
        const int descriptor = parse_number<int>(entry.path().filename().native()).value_or(-1);
        if (end_of(descriptor, getsockname).port == local_port &&
            end_of(descriptor, getpeername) == SocketEnd{remote_address, remote_port}) {
            socket_ = descriptor;
            return;
        }
    }
}

bool Connection::is_closed() const {
    pollfd watched{.fd = socket_, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
}

}  // namespace spillway::server

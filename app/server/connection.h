#pragma once

#include <string>

namespace spillway::server {

/// Tells whether the client of a request has hung up, even while nothing is being written to it.
/// Valid until the response is complete.
class Connection {
public:
    /// cpp-httplib keeps a request's socket to itself, so this finds it by its two ends.
    Connection(int local_port, const std::string& remote_address, int remote_port);

    [[nodiscard]] bool is_closed() const;

private:
    int socket_ = -1;
};

}  // namespace spillway::server

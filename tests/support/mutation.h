#pragma once

#include <random>
#include <string>

namespace spillway::testing {

/// `bytes`, which is not empty, after a few random edits: bytes changed, and runs cut or copied.
inline std::string mutated(std::string bytes, std::mt19937& random) {
    for (auto edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
        const size_t at = random() % bytes.size();
        const size_t from = random() % bytes.size();
        const size_t length = 1 + random() % 8;
        switch (random() % 6) {
            case 0:
                bytes.erase(at, length);
                break;
            case 1:
                bytes.insert(at, bytes.substr(from, length));
                break;
            case 2:
                bytes.replace(at, length, length, random() % 2 == 0 ? '\0' : '\xff');
                break;
            case 3:
                bytes[at] = bytes[from];
                break;
            default:
                bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
        }
    }
    return bytes;
}

}  // namespace spillway::testing

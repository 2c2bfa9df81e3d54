#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "gguf/gguf_file.h"

namespace spillway {

/// Checked access to an architecture's settings and tensors. Keys leave out the architecture's
/// prefix. Whatever is missing, out of range or of the wrong shape throws an Error that names it.
class SpecReader {
public:
    SpecReader(const gguf::File& file, std::string architecture);

    /// From 1 to `limit`.
    [[nodiscard]] int count(const std::string& key, int limit,
                            std::optional<int> fallback = {}) const;
    /// Finite and above 0. A stored 0 stands for the fallback.
    [[nodiscard]] double positive(const std::string& key, double fallback) const;
    [[nodiscard]] std::optional<int64_t> integer(const std::string& key) const;
    [[nodiscard]] std::optional<std::string> text(const std::string& key) const;

    [[nodiscard]] bool has_tensor(const std::string& name) const;
    /// The number of rows of a matrix.
    [[nodiscard]] int rows_of(const std::string& name, int limit) const;
    gguf::Tensor vector(const std::string& name, int length);
    gguf::Tensor matrix(const std::string& name, int rows, int columns);

    /// A tensor that the architecture did not ask for means arithmetic that it would leave out.
    void require_all_tensors_used() const;

private:
    [[nodiscard]] const gguf::Tensor& find(const std::string& name) const;
    gguf::Tensor take(const std::string& name, const std::vector<int64_t>& shape);

    const gguf::File& file_;
    std::string architecture_;
    std::unordered_set<std::string> used_;
};

}  // namespace spillway

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace spillway::importer {

/// A tensor of floats that is known to lie inside its file.
struct StoredTensor {
    enum class Type { F32, F16, BF16 };

    std::string name;
    std::filesystem::path file;
    Type type = Type::F32;
    std::vector<int64_t> shape;  ///< Outermost first: a matrix is {rows, columns}.
    uint64_t offset = 0;
    uint64_t bytes = 0;

    [[nodiscard]] uint64_t weight_bytes() const { return type == Type::F32 ? 4 : 2; }
    /// Reads `count` weights from weight `first` on. Throws if one is infinite or NaN.
    [[nodiscard]] std::vector<float> read(uint64_t first, uint64_t count) const;
};

/// The tensors of model.safetensors, or of the shards that model.safetensors.index.json lists.
std::map<std::string, StoredTensor> find_tensors(const std::filesystem::path& folder);

}  // namespace spillway::importer

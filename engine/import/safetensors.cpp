#include "import/safetensors.h"

#include <bit>
#include <cmath>
#include <set>

#include "import/json_file.h"
#include "quant/floats.h"
#include "spillway/error.h"

namespace spillway::importer {
namespace {

constexpr int64_t max_tensor_extent = int64_t{1} << 48;

StoredTensor::Type stored_type(const Json& entry) {
    const std::string name = entry["dtype"].text();
    if (name == "F32") return StoredTensor::Type::F32;
    if (name == "F16") return StoredTensor::Type::F16;
    if (name == "BF16") return StoredTensor::Type::BF16;
    entry.refuse("is stored as " + gguf::printable(name) + ", but only F32, F16 and BF16 import");
}

StoredTensor describe_tensor(const Json& entry) {
    StoredTensor tensor{.name = entry.key(), .type = stored_type(entry)};
    int64_t weights = 1;
    for (const Json& length : entry["shape"].items()) {
        tensor.shape.push_back(length.integer(1, max_tensor_extent / weights));
        weights *= tensor.shape.back();
    }
    tensor.bytes = weights * tensor.weight_bytes();
    const std::vector<Json> range = entry["data_offsets"].items();
    if (range.size() != 2) entry.refuse("has no start and end");
    tensor.offset = range[0].integer(0, max_tensor_extent);
    if (range[1].integer(0, max_tensor_extent) - tensor.offset != tensor.bytes) {
        entry.refuse("has a size that does not match its shape");
    }
    return tensor;
}

/// A safetensors file is the 64-bit length of a JSON header, the header, and the data.
void add_tensors_of(const std::filesystem::path& path,
                    std::map<std::string, StoredTensor>& tensors) {
    gguf::InputFile file(path);
    const auto header_bytes = file.read<uint64_t>();
    if (file.read<char>() != '{') {
        file.refuse("is not a safetensors file; it may be a Git LFS pointer. Download it again.");
    }
    file.seek(sizeof header_bytes);
    uint64_t end = 0;
    for (const Json& entry : Json::read(file, header_bytes, path.filename()).fields()) {
        if (entry.key() == "__metadata__") continue;
        StoredTensor tensor = describe_tensor(entry);
        tensor.file = path;
        tensor.offset += file.position();
        end = std::max(end, tensor.offset + tensor.bytes);
        if (!tensors.emplace(entry.key(), tensor).second) entry.refuse("is also in another shard");
    }
    if (end > file.size()) file.refuse_incomplete(std::to_string(end));
}

float stored_value(StoredTensor::Type type, const uint8_t* bytes) {
    if (type == StoredTensor::Type::F32) return quant::F32::value(bytes);
    if (type == StoredTensor::Type::F16) return quant::F16::value(bytes);
    return std::bit_cast<float>(uint32_t{quant::load_u16(bytes)} << 16);
}

}  // namespace

std::vector<float> StoredTensor::read(uint64_t first, uint64_t count) const {
    gguf::InputFile input(file);
    input.seek(offset + first * weight_bytes());
    std::vector<uint8_t> stored(count * weight_bytes());
    input.read(stored.data(), stored.size());
    std::vector<float> weights(count);
    for (uint64_t i = 0; i < count; ++i) {
        weights[i] = stored_value(type, &stored[i * weight_bytes()]);
        if (!std::isfinite(weights[i])) {
            input.refuse_damaged(gguf::printable(name) + " has a weight that is not a number");
        }
    }
    return weights;
}

std::map<std::string, StoredTensor> find_tensors(const std::filesystem::path& folder) {
    const auto index = folder / "model.safetensors.index.json";
    std::set<std::string> names{"model.safetensors"};
    std::error_code ignored;
    if (!exists(folder / *names.begin(), ignored) && exists(index, ignored)) {
        names.clear();
        for (const Json& entry : Json::read(index)["weight_map"].fields()) {
            if (entry.text().find('/') != std::string::npos) entry.refuse("is outside the folder");
            names.insert(entry.text());
        }
    }
    std::map<std::string, StoredTensor> tensors;
    for (const std::string& name : names) add_tensors_of(folder / name, tensors);
    return tensors;
}

}  // namespace spillway::importer

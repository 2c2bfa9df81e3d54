#include "gguf/gguf_file.h"

#include <algorithm>

#include "gguf/header.h"
#include "gguf/type_names.h"

namespace spillway::gguf {
namespace {

namespace fs = std::filesystem;

constexpr int64_t max_shards = 99'999;

/// The part of a shard's name that tells it from the others: "-00002-of-00003".
std::string shard_label(int64_t index, int64_t count) {
    const auto five_digits = [](int64_t number) {
        return std::to_string(max_shards + 1 + number).substr(1);
    };
    return "-" + five_digits(index + 1) + "-of-" + five_digits(count);
}

/// The files of the set that `path` belongs to. Links are not followed unless the name demands it:
/// in a Hugging Face cache only the links have the shards' names.
std::vector<fs::path> shard_paths(fs::path path, HeaderReader& header) {
    const int64_t count = header.metadata().integer("split.count").value_or(1);
    if (count == 0 || count == 1) return {path};  // Merging shards leaves a count of 0.
    const int64_t index = header.metadata().integer("split.no").value_or(0);
    if (count > max_shards || index < 0 || index >= count) {
        header.file().refuse_damaged("its part number is impossible");
    }

    const std::string label = shard_label(index, count);
    std::error_code ignored;
    if (path.filename().string().rfind(label) == std::string::npos) {
        path = fs::canonical(path, ignored);
    }
    std::string name = path.filename().string();
    const size_t label_at = name.rfind(label);
    if (label_at == std::string::npos) {
        header.file().refuse("is one part of a split model, and was renamed. End its name with " +
                             label + ".gguf so that the other parts can be found.");
    }
    std::vector<fs::path> paths;
    for (int64_t i = 0; i < count; ++i) {
        name.replace(label_at, label.size(), shard_label(i, count));
        paths.push_back(path.parent_path() / name);
        if (!fs::exists(paths.back(), ignored)) {
            header.file().refuse("is one of " + std::to_string(count) + " parts, and " + name +
                                 " is missing. Download it into the same folder.");
        }
    }
    return paths;
}

void refuse_companion(HeaderReader& header) {
    const auto type = header.metadata().string("general.type");
    std::string kind;
    if (type == "mmproj" || header.metadata().string("general.architecture") == "clip") {
        kind = "a vision projector";
    } else if (type == "adapter" || header.metadata().contains("adapter.type")) {
        kind = "a LoRA adapter";
    } else if (type == "imatrix") {
        kind = "an importance matrix";
    } else {
        return;
    }
    header.file().refuse("is " + kind +
                         ": a companion file, not a model. Open the model that it was made for.");
}

/// The header that has the model's metadata, and the files of its set.
std::pair<HeaderReader, std::vector<fs::path>> open_first_shard(const fs::path& path) {
    HeaderReader header(path);
    std::vector<fs::path> paths = shard_paths(path, header);
    if (paths.front() != path) header = HeaderReader(paths.front());
    refuse_companion(header);
    return {std::move(header), std::move(paths)};
}

}  // namespace

File::File(const fs::path& path) {
    auto [header, paths] = open_first_shard(path);
    for (const fs::path& shard_path : paths) {
        const auto shard = static_cast<int>(shards_.size());
        if (shard > 0) header = HeaderReader(shard_path);
        if (paths.size() > 1 && header.metadata().integer("split.no") != shard) {
            header.file().refuse("is not the part that its name says. Download it again.");
        }
        for (Tensor& tensor : header.read_tensors()) {
            if (!tensor_index_.emplace(tensor.name, tensors_.size()).second) {
                header.file().refuse_damaged("the tensor " + printable(tensor.name) +
                                             " appears twice");
            }
            tensor.shard = shard;
            tensors_.push_back(std::move(tensor));
        }
        shards_.push_back({shard_path, header.file().size()});
        if (shard == 0) metadata_ = std::move(header.metadata());
    }

    const auto found = static_cast<int64_t>(tensors_.size());
    if (paths.size() > 1 && metadata_.integer("split.tensors.count").value_or(found) != found) {
        header.file().refuse(
            "and the other parts do not add up to one model. Download them all from one place.");
    }
}

const Tensor* File::find_tensor(std::string_view name) const {
    const auto entry = tensor_index_.find(std::string(name));
    return entry == tensor_index_.end() ? nullptr : &tensors_[entry->second];
}

Metadata read_metadata(const fs::path& path) {
    return std::move(open_first_shard(path).first.metadata());
}

std::string quantization_name(const File& file) {
    if (const auto id = file.metadata().integer("general.file_type")) {
        if (auto name = file_type_name(*id)) return *name;
    }
    std::map<quant::WeightType, uint64_t> bytes;
    for (const Tensor& tensor : file.tensors()) bytes[tensor.type] += tensor.bytes;
    if (bytes.empty()) return {};
    const auto by_bytes = [](const auto& entry) { return entry.second; };
    return type_name(std::ranges::max_element(bytes, {}, by_bytes)->first);
}

}  // namespace spillway::gguf

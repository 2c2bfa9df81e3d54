#include "stream/weight_layout.h"

#include <algorithm>

#include "device/buffer.h"

namespace spillway {

WeightGroup::WeightGroup(std::span<const gguf::Tensor> tensors) {
    constexpr uint64_t matrix_alignment = 256;
    for (const gguf::Tensor& tensor : tensors) {
        const auto rows = static_cast<int>(tensor.shape[1]);
        const auto columns = static_cast<int>(tensor.shape[0]);
        members_.push_back({extent_of(tensor),
                            bytes_,
                            {nullptr, tensor.type, rows, columns, tensor.bytes / rows}});
        bytes_ += round_up(tensor.bytes, matrix_alignment);
    }
}

WeightBlock::WeightBlock(std::vector<WeightGroup> groups)
    : groups_(std::move(groups)), offsets_{0} {
    for (const WeightGroup& group : groups_) offsets_.push_back(offsets_.back() + group.bytes());
}

void WeightBlock::append_sources(std::vector<Extent>& sources) const {
    for (const WeightGroup& group : groups_) {
        for (const WeightGroup::Member& member : group.members()) sources.push_back(member.source);
    }
}

std::vector<uint64_t> WeightLayout::ring_offsets() const {
    std::vector<uint64_t> offsets{0};
    for (size_t group = 0; group < layers.front().groups().size(); ++group) {
        uint64_t largest = 0;
        for (const WeightBlock& layer : layers)
            largest = std::max(largest, layer.groups()[group].bytes());
        offsets.push_back(offsets.back() + largest);
    }
    return offsets;
}

uint64_t WeightLayout::largest_layer_bytes() const {
    return std::max_element(layers.begin(), layers.end(),
                            [](const auto& a, const auto& b) { return a.bytes() < b.bytes(); })
        ->bytes();
}

uint64_t WeightLayout::total_bytes() const {
    uint64_t total = output.bytes();
    for (const WeightBlock& layer : layers) total += layer.bytes();
    return total;
}

}  // namespace spillway

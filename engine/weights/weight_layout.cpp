#include "weights/weight_layout.h"

#include <algorithm>

#include "device/buffer.h"
#include "weights/requantize.h"

namespace spillway {
namespace {

std::vector<gguf::Tensor> tensors_of(const MixtureSpec& mixture, int expert) {
    std::vector<gguf::Tensor> tensors;
    for (const ExpertTensor& tensor : mixture.tensors)
        tensors.emplace_back(tensor.first).offset += expert * tensor.stride_bytes;
    return tensors;
}

WeightBlock expert_block(const MixtureSpec& mixture, int experts) {
    std::vector<WeightGroup> groups;
    for (int expert = 0; expert < experts; ++expert) groups.emplace_back(mixture, expert);
    return WeightBlock(std::move(groups));
}

}  // namespace

WeightGroup::WeightGroup(std::span<const gguf::Tensor> tensors) {
    for (const gguf::Tensor& tensor : tensors) {
        const auto rows = static_cast<int>(tensor.shape[1]);
        const auto columns = static_cast<int>(tensor.shape[0]);
        members_.push_back(
            {extent_of(tensor),
             0,
             {nullptr, tensor.type, rows, columns, tensor.bytes / rows, false, tensor.scale},
             tensor.type});
    }
    pack();
}

WeightGroup::WeightGroup(const MixtureSpec& mixture, int expert)
    : WeightGroup(tensors_of(mixture, expert)) {
    for (size_t i = 0; i < members_.size(); ++i)
        members_[i].interleave_bytes = mixture.tensors[i].interleave_bytes;
}

void WeightGroup::pack() {
    constexpr uint64_t matrix_alignment = 256;
    bytes_ = 0;
    for (Member& member : members_) {
        member.offset = bytes_;
        bytes_ += round_up(member.matrix.rows * member.matrix.row_bytes, matrix_alignment);
    }
}

WeightGroup WeightGroup::requantized() const {
    WeightGroup group = *this;
    for (Member& member : group.members_) member.matrix = requantized_matrix(member.matrix);
    group.pack();
    return group;
}

void WeightGroup::append_sources(std::vector<Extent>& sources) const {
    for (const Member& member : members_) {
        const std::vector<Extent> pieces = member.pieces();
        sources.insert(sources.end(), pieces.begin(), pieces.end());
    }
}

void WeightGroup::append_matrices(const uint8_t* data, std::vector<WeightMatrix>& matrices) const {
    for (const Member& member : members_) {
        matrices.push_back(member.matrix);
        matrices.back().data = data + member.offset;
    }
}

std::vector<Extent> WeightGroup::Member::pieces() const {
    if (!is_requantized()) return {source};
    const uint64_t row_bytes = source.bytes / matrix.rows;
    const uint64_t step = requantize_scratch_bytes / row_bytes * row_bytes;
    std::vector<Extent> result;
    for (uint64_t at = 0; at < source.bytes; at += step)
        result.push_back({source.shard, source.offset + at, std::min(step, source.bytes - at)});
    return result;
}

WeightBlock::WeightBlock(std::vector<WeightGroup> groups)
    : groups_(std::move(groups)), offsets_{0} {
    for (const WeightGroup& group : groups_) offsets_.push_back(offsets_.back() + group.bytes());
}

WeightBlock WeightBlock::requantized() const {
    std::vector<WeightGroup> groups;
    groups.reserve(groups_.size());
    for (const WeightGroup& group : groups_) groups.push_back(group.requantized());
    return WeightBlock(std::move(groups));
}

ExpertShape WeightLayout::expert_shape(size_t index) const {
    const std::vector<WeightGroup::Member>& members = experts[index].groups().front().members();
    const auto matrix = [&](int role) {
        return ExpertMatrix{members[role].matrix, members[role].offset};
    };
    const auto offset = [&](std::optional<int> role) { return role ? members[*role].offset : 0; };
    const ExpertRoles& roles = expert_roles[index];
    return {matrix(roles.gate),
            matrix(roles.up),
            matrix(roles.down),
            {gate_limit, offset(roles.gate_bias), offset(roles.up_bias), offset(roles.gate_scale),
             offset(roles.up_scale)}};
}

std::vector<ExpertShape> WeightLayout::expert_shapes() const {
    std::vector<ExpertShape> shapes;
    for (size_t index = 0; index < experts.size(); ++index) shapes.push_back(expert_shape(index));
    return shapes;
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
    return std::ranges::max_element(experts.empty() ? layers : experts, {}, &WeightBlock::bytes)
        ->bytes();
}

uint64_t WeightLayout::total_bytes() const {
    uint64_t total = output.bytes();
    for (const WeightBlock& layer : layers) total += layer.bytes();
    for (const WeightBlock& layer : experts) total += layer.bytes();
    return total;
}

uint64_t WeightLayout::token_bytes() const {
    uint64_t total = total_bytes();
    for (const WeightBlock& layer : experts) total -= layer.bytes() - layer.offset(used_experts);
    return total;
}

uint64_t WeightLayout::token_weights() const {
    const auto weights_of = [](std::span<const WeightGroup> groups) {
        uint64_t count = 0;
        for (const WeightGroup& group : groups) {
            for (const WeightGroup::Member& member : group.members())
                count += static_cast<uint64_t>(member.matrix.rows) * member.matrix.columns;
        }
        return count;
    };
    uint64_t total = weights_of(output.groups());
    for (const WeightBlock& layer : layers) total += weights_of(layer.groups());
    for (const WeightBlock& layer : experts)
        total += weights_of(std::span(layer.groups()).first(used_experts));
    return total;
}

WeightLayout weight_layout(const ModelSpec& spec) {
    WeightLayout layout{.output = WeightBlock({WeightGroup({&spec.output, 1})}),
                        .used_experts = spec.used_experts,
                        .gate_limit = spec.gate_limit,
                        .borrows_output = spec.borrows_output};
    for (int index = 0; const LayerSpec& layer : spec.layers) {
        std::vector<WeightGroup> groups;
        for (const std::vector<gguf::Tensor>& group : layer_groups(layer))
            groups.emplace_back(group);
        layout.layers.emplace_back(std::move(groups));
        if (layer.mixture) {
            layout.experts.push_back(expert_block(*layer.mixture, spec.experts));
            layout.expert_layers.push_back(index);
            layout.expert_roles.push_back(layer.mixture->roles);
        }
        ++index;
    }
    return layout;
}

}  // namespace spillway

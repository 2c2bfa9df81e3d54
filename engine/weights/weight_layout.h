// How a model's matrices are grouped, and where they lie once out of the file.
#pragma once

#include <span>
#include <vector>

#include "gguf/gguf_file.h"
#include "io/model_files.h"
#include "model/model_spec.h"
#include "views.h"

namespace spillway {

/// The matrices that one operation needs together, packed one after another. It is the piece in
/// which weights are streamed.
class WeightGroup {
public:
    explicit WeightGroup(std::span<const gguf::Tensor> tensors);
    WeightGroup(const MixtureSpec& mixture, int expert);

    struct Member {
        /// The source, cut so that a requantized matrix is converted a few rows at a time.
        [[nodiscard]] std::vector<Extent> pieces() const;

        Extent source;
        uint64_t offset = 0;  ///< Within the group.
        WeightMatrix matrix;  ///< Without data.
        quant::WeightType source_type{};
        uint64_t interleave_bytes = 0;  ///< See ExpertTensor.

        [[nodiscard]] bool is_requantized() const { return matrix.type != source_type; }
    };

    [[nodiscard]] const std::vector<Member>& members() const { return members_; }
    /// With padding, so that groups can follow one another.
    [[nodiscard]] uint64_t bytes() const { return bytes_; }
    /// With Q4_K for each matrix that is wider, and whose rows are whole blocks of it.
    [[nodiscard]] WeightGroup requantized() const;
    /// Adds where its matrices come from, in order.
    void append_sources(std::vector<Extent>& sources) const;
    /// Adds its matrices, given where the group lies.
    void append_matrices(const uint8_t* data, std::vector<WeightMatrix>& matrices) const;

private:
    void pack();

    std::vector<Member> members_;
    uint64_t bytes_ = 0;
};

/// Groups in the order of their use, packed one after another. It is the unit of placement.
class WeightBlock {
public:
    explicit WeightBlock(std::vector<WeightGroup> groups);

    [[nodiscard]] const std::vector<WeightGroup>& groups() const { return groups_; }
    [[nodiscard]] uint64_t offset(size_t group) const { return offsets_[group]; }
    [[nodiscard]] uint64_t bytes() const { return offsets_.back(); }
    [[nodiscard]] WeightBlock requantized() const;

private:
    std::vector<WeightGroup> groups_;
    std::vector<uint64_t> offsets_;
};

struct WeightLayout {
    std::vector<WeightBlock> layers;  ///< At least one, each with a group for every LayerGroup.
    WeightBlock output;               ///< Always resident.
    /// For each layer that has experts, a group for each of them, with the tensors of its
    /// MixtureSpec. If there are any, they are what is placed, and `layers` are resident.
    std::vector<WeightBlock> experts;
    std::vector<int> expert_layers;         ///< The layer of each of those.
    int used_experts = 0;                   ///< By one token.
    float gate_limit = 0;                   ///< See GateShaping.
    std::vector<ExpertRoles> expert_roles;  ///< For each of `experts`.
    bool borrows_output = false;            ///< See ModelSpec.

    [[nodiscard]] ExpertShape expert_shape(size_t index) const;
    [[nodiscard]] std::vector<ExpertShape> expert_shapes() const;
    /// A layer of the ring has a buffer for each group, as large as that group is in any layer.
    /// Gives each buffer's offset, and lastly the size of them all.
    [[nodiscard]] std::vector<uint64_t> ring_offsets() const;
    /// Of any block that is placed.
    [[nodiscard]] uint64_t largest_layer_bytes() const;
    [[nodiscard]] uint64_t total_bytes() const;
    /// Of the weights that one token is multiplied by.
    [[nodiscard]] uint64_t token_bytes() const;
    [[nodiscard]] uint64_t token_weights() const;
};

WeightLayout weight_layout(const ModelSpec& spec);

}  // namespace spillway

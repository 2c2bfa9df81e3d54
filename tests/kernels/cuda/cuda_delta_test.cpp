// The GPU's Gated DeltaNet, for one token, for chains and for trees.
#include "cache/slot_tree.h"
#include "kernels/cuda/rig.h"
#include "steps/step.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

constexpr std::array delta_shapes{DeltaShape{3, 1, 8}, DeltaShape{4, 2, 40, true, true, true},
                                  DeltaShape{6, 3, 128}};

/// To the last node of a tree that starts in that slot.
LoggedPath path_to(std::span<const Node> nodes, int first_slot) {
    LoggedPath path{.fresh = first_slot == 0};
    for (int entry = static_cast<int>(nodes.size()) - 1; entry >= 0;
         entry = nodes[entry].parent - first_slot)
        path.entries[path.count++] = entry;
    std::reverse(path.entries, path.entries + path.count);
    return path;
}

/// A layer of a Gated DeltaNet, and its input.
class DeltaCase {
public:
    DeltaCase(const DeltaShape& shape, int tokens, std::mt19937& random)
        : shape_(shape),
          tokens_(tokens),
          width_(padded_width(shape.channels() + shape.heads * (shape.size + 2))),
          projected_(random_floats(static_cast<size_t>(tokens) * width_, random)),
          state_(random_floats(shape.state_floats(), random)),
          taps_(random_floats(static_cast<size_t>(shape.channels()) * convolution_taps, random)),
          vector_(random_floats(shape.size, random)) {}

    /// The outputs of the batches, and then the state. With a path they are a tree's.
    Floats run(Rig& rig, std::span<const Batch> batches, const LoggedPath* path = nullptr) const {
        const Floats rates{-0.1F, -0.01F, -1, -0.3F, -0.05F, -400};
        const int log_floats = DeltaLog{shape_}.entry_floats();
        const DeltaNetSettings net{
            .shape = shape_,
            .convolution = rig.put<float>(taps_),
            .step_bias = rig.put<float>(vector_),
            .decay_rate = rig.put<float>(rates),
            .norm_weight = rig.put<float>(vector_),
            .epsilon = 1e-6F,
            .log = path != nullptr ? rig.put<float>(poison(tokens_, log_floats)) : nullptr};
        const Activations state = rig.activations(state_, 1);
        Floats all;
        for (float* rows = rig.put<float>(projected_); const Batch& batch : batches) {
            const auto tokens = static_cast<int>(batch.tokens.size());
            const Operand out = rig.operand(poison(tokens, shape_.heads * shape_.size), tokens);
            const BatchView view{tokens, rig.put<BatchSlots>({&batch.slots, 1}), nullptr,
                                 rig.put<uint32_t>(batch.mask)};
            rig->run_delta_net({rows, tokens, width_}, net, view, state.data, out);
            std::ranges::copy(rig.get(out), std::back_inserter(all));
            rows += ptrdiff_t{tokens} * width_;
        }
        if (path != nullptr)
            rig->run_step(steps::AbsorbDeltas{{shape_, net.log}, state.data, *path});
        std::ranges::copy(rig.get(state), std::back_inserter(all));
        return all;
    }

private:
    DeltaShape shape_;
    int tokens_;
    int width_;
    Floats projected_;
    Floats state_;
    Floats taps_;
    Floats vector_;
};

}  // namespace

class CudaDeltaTest : public CudaTest {
    Q_OBJECT

private Q_SLOTS:
    void delta_net_matches_reference_over_chains() {
        for (const DeltaShape& shape : delta_shapes) {
            for (const auto& [first_slot, tokens] :
                 {std::pair{0, 19}, {0, 1}, {5, 1}, {5, 2}, {3, 16}, {7, 70}}) {
                const DeltaCase sample(shape, tokens, random_);
                const Batch batch{.tokens = std::vector<Token>(tokens),
                                  .slots = {first_slot, first_slot + tokens, 0}};
                SPILLWAY_VERIFY_BELOW(devices_->error_of([&](Rig& rig) {
                    return sample.run(rig, {&batch, 1});
                }),
                                      f16_tolerance);
            }
        }
    }

    void delta_net_matches_reference_over_a_tree_that_grows_and_its_path() {
        for (const DeltaShape& shape : delta_shapes) {
            for (const int depth : {0, 9}) {
                SlotTree slots;
                if (depth > 0) slots.append(slots.chain(std::vector<Token>(depth)));
                std::vector<Node> nodes;
                for (int i = 0; i < 75; ++i)
                    nodes.push_back({0, depth + (i < 20 ? i - 1 : i * 5 % 7 * (i - 1) / 6)});
                std::vector<Batch> batches;
                for (const auto& [first, count] : {std::pair{0, 1}, {1, 37}, {38, 37}})
                    batches.push_back(slots.append(std::span(nodes).subspan(first, count), depth));
                const DeltaCase sample(shape, 75, random_);
                const LoggedPath path = path_to(nodes, depth);
                SPILLWAY_VERIFY_BELOW(
                    devices_->error_of([&](Rig& rig) { return sample.run(rig, batches, &path); }),
                    f16_tolerance);
            }
        }
    }
};

QTEST_GUILESS_MAIN(CudaDeltaTest)
#include "cuda_delta_test.moc"

#include "weights/weight_store.h"

#include <algorithm>

#include "plan/footprint.h"
#include "spillway/error.h"
#include "weights/table_reader.h"

namespace spillway {
namespace {

uint64_t next_placement_version() {
    static std::atomic<uint64_t> last = 0;
    return ++last;
}

StagingShape streaming_staging(const WeightLayout& layout, const ModelFiles& files) {
    StagingShape shape = StagingShape::for_streaming(layout.largest_layer_bytes());
    shape.on_device = files.reads_to_device();
    return shape;
}

}  // namespace

WeightStore::WeightStore(Device& device, const ModelFiles& files, const ModelSpec& spec,
                         int context_tokens, Traffic& traffic, bool requantize_ram_tier)
    : device_(device),
      files_(files),
      traffic_(traffic),
      layout_(weight_layout(spec)),
      parameters_(device, spec, std::bind_front(read_vector, std::cref(files)), context_tokens),
      uploader_(device, files, traffic),
      layers_(uploader_, layout_, requantize_ram_tier && layout_.experts.empty()),
      prefetcher_(uploader_, layout_.ring_offsets(), streaming_staging(layout_, files)) {
    if (layout_.experts.empty()) return;
    expert_runner_.emplace(device, experts_.emplace(uploader_, layout_.experts), layout_,
                           ExpertPredictor(device, spec, parameters_), traffic);
}

Placement WeightStore::placement() const {
    if (experts_) return {experts_->tiers(), experts_->homes(), experts_->ring() ? 1 : 0};
    return {layers_.tiers(), {}, prefetcher_.ring_layers()};
}

bool WeightStore::all_resident() const {
    return expert_runner_ ? expert_runner_->all_resident() : layers_.all_resident();
}

void WeightStore::set_costs(const CostModel& costs) {
    if (expert_runner_) expert_runner_->settle();
    costs_ = costs;
    cpu_shares_.clear();
}

CpuAssist* WeightStore::assist() {
    return assist_ && costs_ && costs_->speeds().assist ? &*assist_ : nullptr;
}

Matmul& WeightStore::matmul() {
    if (assist_) return *assist_;
    return device_;
}

void WeightStore::place(const Placement& placement, const Control& control) {
    placement_version_ = next_placement_version();
    cpu_shares_.clear();
    experts_ ? place_experts(placement, control) : place_layers(placement, control);
}

void WeightStore::place_layers(const Placement& placement, const Control& control) {
    try {
        // Everything that frees memory comes before anything that needs it.
        prefetcher_.clear();
        uploader_.release_staging();
        layers_.place(placement.layers, control);
        uploader_.release_staging();

        const std::vector<StreamedGroup> groups = layers_.streamed_groups({});
        if (groups.empty()) return;
        prefetcher_.grow_ring(placement.ring_layers);
        prefetcher_.schedule(groups);
    } catch (const Error&) {
        make_room_for_ring();
        throw;
    }
}

void WeightStore::place_experts(const Placement& placement, const Control& control) {
    expert_runner_.value().settle();
    uint64_t shared_bytes = 0;
    if (!layers_.all_resident()) {
        const Tier resident = resident_tier(device_.traits().has_own_memory);
        layers_.place(std::vector(layers_.size(), resident),
                      {control.stop, [&](uint64_t done, uint64_t total) {
                           shared_bytes = total;
                           control.advance(done, layout_.total_bytes());
                       }});
    }
    const auto advance = [&](uint64_t done, uint64_t total) {
        control.advance(shared_bytes + done, shared_bytes + total);
    };
    const std::vector<Tier>& homes =
        placement.expert_homes.empty() ? placement.layers : placement.expert_homes;
    try {
        experts_.value().place(placement.layers, homes, {control.stop, advance});
    } catch (...) {
        expert_runner_.value().refresh();
        throw;
    }
    expert_runner_.value().refresh();
    if (std::ranges::count(homes, Tier::Disk) == 0) uploader_.release_staging();
}

/// After a failed move, layers may have taken the ring's place. They go back to disk.
void WeightStore::make_room_for_ring() {
    for (int layer = 0; layer < layers_.size(); ++layer) {
        if (streamed_layers().empty() || prefetcher_.ring_layers() > 0) return;
        try {
            prefetcher_.grow_ring(1);
        } catch (const Error&) {
            layers_.evict(layer);
        }
    }
}

void WeightStore::begin_pass(const Pass& pass) {
    phase_ = pass.phase;
    stop_ = pass.control.stop;
    uploads_ = layers_.streamed_groups(pass.skipped_layers);
    next_upload_ = used_groups_ = 0;
    turn_ = {};
    if (expert_runner_)
        expert_runner_->begin_pass(phase_, pass.tokens(), costs_ ? &*costs_ : nullptr, assist());
    prefetcher_.release_all();
    if (assist() != nullptr && !uploads_.empty()) leave_out_cpu_share(pass.tokens(), uploads_);
    // A pass that uploads nothing leaves the ring to fill for the next one.
    if (!uploads_.empty()) prefetcher_.schedule(uploads_);
}

void WeightStore::leave_out_cpu_share(int tokens, std::vector<StreamedGroup>& groups) {
    if (tokens > CpuAssist::max_tokens) return;
    const auto [entry, is_new] = cpu_shares_.try_emplace(tokens);
    if (is_new) entry->second = costs_.value().pass(placement(), tokens).cpu_share;
    std::erase_if(groups, [share = entry->second](const StreamedGroup& group) {
        return group.ram != nullptr && share.takes(group.rank, group.kind, LayerGroupCount);
    });
}

void WeightStore::release_used() {
    if (turn_.later_tokens > 0) return;
    for (; used_groups_ > 0; --used_groups_) prefetcher_.release_oldest();
}

void WeightStore::begin_turn(const Turn& turn) {
    release_used();
    used_groups_ = 0;
    turn_ = turn;
}

std::span<const WeightMatrix> WeightStore::fetch(int layer, LayerGroup group) {
    if (stop_.stop_requested()) throw Interrupted();
    release_used();
    const auto [weights, data, is_resident] = layers_.locate(layer, group);
    fetched_.clear();
    if (is_resident) {
        weights.append_matrices(data, fetched_);
    } else if (!turn_.is_first) {
        weights.append_matrices(prefetcher_.acquired(used_groups_++), fetched_);
    } else if (next_upload_ < uploads_.size() && uploads_[next_upload_].weights == &weights) {
        ++next_upload_;
        ++used_groups_;
        weights.append_matrices(prefetcher_.acquire(stop_), fetched_);
    } else {
        weights.append_matrices(data, fetched_);
        for (WeightMatrix& matrix : fetched_) matrix.on_host = true;
        traffic_.assisted_bytes += weights.bytes();
    }
    return fetched_;
}

void WeightStore::run_experts(int layer, Activations residual, const ExpertWork& work) {
    const auto block = std::ranges::lower_bound(layout_.expert_layers, layer);
    expert_runner_.value().run(static_cast<int>(block - layout_.expert_layers.begin()), residual,
                               work, {phase_, costs_ ? &*costs_ : nullptr, assist(), stop_, turn_});
}

void WeightStore::end_pass() {
    release_used();
    if (expert_runner_) expert_runner_->end_pass();
    files_.require_unchanged();  // Or this pass may have read another model's bytes.
}

void WeightStore::abandon_pass() noexcept {
    if (expert_runner_) expert_runner_->abandon_pass();
}

void WeightStore::gather_rows(const gguf::Tensor& table, std::span<const Token> tokens, float scale,
                              float* out) const {
    if (embeddings_owner_ != nullptr)
        return embeddings_owner_->gather_rows(table, tokens, scale, out);
    spillway::gather_rows(files_, table, tokens, scale, out);
}

bool WeightStore::streams(int layer) const {
    if (!experts_) return !layers_.locate(layer, 0).is_resident;
    return !all_resident() && std::ranges::binary_search(layout_.expert_layers, layer);
}

bool WeightStore::pays_to_sweep(int batch_tokens, uint64_t residual_bytes) const {
    return costs_ && !all_resident() &&
           costs_->pays_to_sweep(placement(), batch_tokens, residual_bytes);
}

std::optional<uint64_t> WeightStore::recordable_version() const {
    const bool never_waits = expert_runner_ ? expert_runner_->never_waits() : all_resident();
    if (!never_waits) return std::nullopt;
    return 2 * placement_version_ + (expert_runner_ && expert_runner_->guesses_on_card() ? 1 : 0);
}

}  // namespace spillway

#include "stream/weight_store.h"

#include <algorithm>

#include "spillway/error.h"
#include "stream/drain.h"

namespace spillway {

WeightStore::WeightStore(Device& device, const ModelFiles& files, WeightLayout layout,
                         Traffic& traffic, bool narrow_ram_tier)
    : device_(device),
      files_(files),
      traffic_(traffic),
      layout_(std::move(layout)),
      output_{&layout_.output} {
    for (const WeightBlock& block : layout_.layers) {
        layers_.push_back({&block});
        if (narrow_ram_tier && device.traits().has_own_memory)
            narrowed_.push_back(block.narrowed());
    }
    memory_.ring_offsets = layout_.ring_offsets();
    memory_.staging_shape = StagingShape::for_streaming(layout_.largest_layer_bytes());
    memory_.staging_shape.on_device = files.reads_to_device();
    if (layout_.experts.empty()) return;
    narrowed_.clear();
    expert_runner_.emplace(device, experts_.emplace(device, files, layout_.experts, traffic),
                           layout_, traffic);
}

WeightStore::~WeightStore() {
    pipeline_.reset();
    drain(device_);
}

Tier WeightStore::tier_of(const Home& home) const {
    if (home.resident) return device_.traits().has_own_memory ? Tier::Vram : Tier::Ram;
    return home.pinned ? Tier::Ram : Tier::Disk;
}

const WeightBlock* WeightStore::block_in(Tier tier, size_t layer) const {
    const bool shrinks =
        !narrowed_.empty() && narrowed_[layer].bytes() < layout_.layers[layer].bytes();
    return tier == Tier::Ram && shrinks ? &narrowed_[layer] : &layout_.layers[layer];
}

int WeightStore::narrowed_layers() const {
    int count = 0;
    for (size_t i = 0; i < layers_.size(); ++i)
        count += layers_[i].block == &layout_.layers[i] ? 0 : 1;
    return count;
}

std::vector<Tier> WeightStore::tiers() const {
    if (experts_) return experts_->tiers();
    std::vector<Tier> result;
    for (const Home& home : layers_) result.push_back(tier_of(home));
    return result;
}

std::vector<Tier> WeightStore::expert_homes() const {
    return experts_ ? experts_->homes() : std::vector<Tier>();
}

bool WeightStore::all_resident() const {
    if (expert_runner_) return expert_runner_->all_resident();
    return std::all_of(layers_.begin(), layers_.end(),
                       [](const Home& home) { return bool(home.resident); });
}

std::vector<int> WeightStore::streamed_layers() const {
    std::vector<int> result;
    for (int layer = 0; layer < std::ssize(layers_); ++layer) {
        if (!layers_[layer].resident) result.push_back(layer);
    }
    return result;
}

void WeightStore::enable_assist(int threads, std::optional<AssistRates> rates) {
    assistant_.emplace(device_, threads, rates);
    splits_.clear();
}

std::optional<AssistRates> WeightStore::assist_rates() const {
    return assistant_ ? assistant_->rates : std::nullopt;
}

Multiplier& WeightStore::multiplier() {
    if (assistant_) return assistant_->assist;
    return device_;
}

void WeightStore::place(std::span<const Tier> tiers, const Control& control,
                        std::span<const Tier> expert_homes) {
    if (experts_) return place_experts(tiers, expert_homes.empty() ? tiers : expert_homes, control);
    place_layers(tiers, control);
}

void WeightStore::place_layers(std::span<const Tier> tiers, const Control& control) {
    try {
        move_layers(tiers, control);
        const std::vector<StreamedGroup> groups = streamed_groups({});
        if (groups.empty()) return;
        memory_.ring = device_.allocate(memory_.ring_offsets.back());
        std::vector<WeightMatrix> in_ram;
        for (const StreamedGroup& group : groups) {
            if (group.ram != nullptr) group.weights->append_matrices(group.ram, in_ram);
        }
        measure_assist_on(in_ram, memory_.ring);
        start_pipeline(groups);
    } catch (const Error&) {
        make_room_for_ring();
        throw;
    }
}

void WeightStore::place_experts(std::span<const Tier> tiers, std::span<const Tier> homes,
                                const Control& control) {
    ++placement_version_;
    uint64_t shared_bytes = 0;
    if (!output_.resident) {
        const Tier resident = device_.traits().has_own_memory ? Tier::Vram : Tier::Ram;
        place_layers(std::vector(layers_.size(), resident),
                     {control.stop, [&](uint64_t done, uint64_t total) {
                          shared_bytes = total;
                          control.advance(done, layout_.total_bytes());
                      }});
    }
    const auto advance = [&](uint64_t done, uint64_t total) {
        control.advance(shared_bytes + done, shared_bytes + total);
    };
    try {
        experts_.value().place(tiers, homes, {control.stop, advance});
    } catch (...) {
        expert_runner_.value().refresh();
        throw;
    }
    expert_runner_.value().refresh();
    measure_assist_on(experts_.value().matrices_in_ram(), experts_.value().ring());
}

void WeightStore::measure_assist_on(std::span<const WeightMatrix> matrices, const Buffer& ring) {
    if (!assistant_ || assistant_->rates || matrices.empty()) return;
    const AssistRates rates = measure_assist(device_, assistant_->assist, matrices, ring);
    log::info("The CPU computes {:.1f} GB/s while {:.1f} of {:.1f} GB/s are uploaded",
              rates.cpu / 1e9, rates.upload / 1e9, rates.lone_upload / 1e9);
    assistant_->rates = rates;
}

/// After a failed move, layers may have taken the ring's place. They go back to disk.
void WeightStore::make_room_for_ring() {
    for (Home& home : layers_) {
        if (streamed_layers().empty() || memory_.ring) return;
        try {
            memory_.ring = device_.allocate(memory_.ring_offsets.back());
        } catch (const Error&) {
            home.resident = {};
        }
    }
}

void WeightStore::move_layers(std::span<const Tier> tiers, const Control& control) {
    // Everything that frees memory comes before anything that needs it.
    pipeline_.reset();
    device_.compute().finish();
    memory_.ring = {};
    memory_.staging = {};
    ++placement_version_;

    std::vector<Move> in_memory;
    std::vector<BlockLoad> from_disk;
    uint64_t total_bytes = 0;
    const auto note = [&](Home& home, const WeightBlock* block, bool to_device) {
        total_bytes += home.block->bytes();
        if (tier_of(home) != Tier::Disk) return in_memory.push_back({&home, to_device});
        from_disk.push_back({block, to_device, [&home, block, to_device](Buffer whole) {
                                 home.block = block;
                                 (to_device ? home.resident : home.pinned) = std::move(whole);
                             }});
    };
    if (!output_.resident) note(output_, output_.block, true);
    for (size_t i = 0; i < layers_.size(); ++i) {
        // A layer that changes its format is read anew.
        const WeightBlock* block = block_in(tiers[i], i);
        if (tiers[i] == Tier::Disk || block != layers_[i].block) layers_[i] = {&layout_.layers[i]};
        if (tiers[i] != tier_of(layers_[i]))
            note(layers_[i], block, tiers[i] == Tier::Vram || !device_.traits().has_own_memory);
    }

    uint64_t done_bytes = 0;
    const auto advance = [&](uint64_t bytes) { control.advance(done_bytes += bytes, total_bytes); };
    for (const Move& move : in_memory) {
        move_in_memory(move);
        advance(move.home->block->bytes());
    }
    load_blocks(device_, files_, traffic_, StagingShape::for_loading(layout_.largest_layer_bytes()),
                from_disk, advance, control.stop);
    control.advance(total_bytes, total_bytes);
}

void WeightStore::move_in_memory(const Move& move) {
    Home& home = *move.home;
    const uint64_t bytes = home.block->bytes();
    Buffer& from = move.to_device ? home.pinned : home.resident;
    Buffer to = move.to_device ? device_.allocate(bytes) : allocate_pinned(device_, bytes);
    device_.transfer().copy(to.data(), from.data(), bytes);
    device_.transfer().finish();
    if (move.to_device) traffic_.uploaded_bytes += bytes;
    from = {};
    (move.to_device ? home.resident : home.pinned) = std::move(to);
}

std::vector<StreamedGroup> WeightStore::streamed_groups(std::span<const int> skipped) const {
    std::vector<StreamedGroup> groups;
    for (const int layer : streamed_layers()) {
        if (std::binary_search(skipped.begin(), skipped.end(), layer)) continue;
        const Home& home = layers_[layer];
        for (size_t i = 0; i < home.block->groups().size(); ++i) {
            groups.push_back({&home.block->groups()[i],
                              home.pinned ? home.pinned.data() + home.block->offset(i) : nullptr,
                              i});
        }
    }
    return groups;
}

void WeightStore::start_pipeline(std::vector<StreamedGroup> groups) {
    pipeline_.reset();
    const bool reads_disk = std::ranges::count(groups, nullptr, &StreamedGroup::ram) > 0;
    if (const StagingShape& shape = memory_.staging_shape; reads_disk && !memory_.staging) {
        memory_.staging = shape.on_device ? device_.allocate(shape.bytes())
                                          : allocate_pinned(device_, shape.bytes());
    }
    if (!memory_.ring) memory_.ring = device_.allocate(memory_.ring_offsets.back());
    pipeline_.emplace(device_, files_, traffic_, memory_, std::move(groups));
}

void WeightStore::begin_pass(std::stop_token stop, int tokens, std::span<const int> skipped) {
    stop_ = std::move(stop);
    uploads_ = streamed_groups(skipped);
    next_upload_ = 0;
    if (assistant_ && assistant_->rates && tokens <= CpuAssist::max_tokens && !uploads_.empty()) {
        auto& [streamed, uploaded] = splits_[tokens];
        if (streamed != uploads_) {
            uploaded = groups_to_upload(uploads_, tokens, *assistant_->rates, traffic_.disk_rate());
            streamed = uploads_;
        }
        uploads_ = uploaded;
    }
    // A pass that uploads nothing leaves the ring to fill for the next one.
    if (uploads_.empty()) return;
    if (!pipeline_ || uploads_ != pipeline_->groups() || !pipeline_->ready_for_pass())
        start_pipeline(uploads_);
}

std::span<const WeightMatrix> WeightStore::fetch(int layer, int group) {
    if (stop_.stop_requested()) throw Interrupted();
    if (pipeline_) pipeline_->release();
    const Home& home = layers_[layer];
    const WeightGroup& weights = home.block->groups()[group];
    fetched_.clear();
    if (home.resident) {
        weights.append_matrices(home.resident.data() + home.block->offset(group), fetched_);
    } else if (next_upload_ < uploads_.size() && uploads_[next_upload_].weights == &weights) {
        ++next_upload_;
        weights.append_matrices(pipeline_.value().acquire(stop_), fetched_);
    } else {
        weights.append_matrices(home.pinned.data() + home.block->offset(group), fetched_);
        for (WeightMatrix& matrix : fetched_) matrix.on_host = true;
        traffic_.assisted_bytes += weights.bytes();
    }
    return fetched_;
}

void WeightStore::run_experts(int layer, const ExpertWork& work) {
    expert_runner_.value().run(layer, work, assistant_ ? &*assistant_ : nullptr, stop_);
}

void WeightStore::end_pass() {
    if (pipeline_) pipeline_->release();
}

WeightMatrix WeightStore::output() const {
    WeightMatrix matrix = layout_.output.groups().front().members().front().matrix;
    matrix.data = output_.resident.data();
    return matrix;
}

}  // namespace spillway

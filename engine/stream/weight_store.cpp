#include "stream/weight_store.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <future>

#include "spillway/error.h"
#include "stream/drain.h"
#include "stream/narrowing.h"
#include "stream/upload_window.h"

namespace spillway {
namespace {

Buffer allocate_pinned(Device& device, uint64_t bytes) {
    return device.pin(allocate_pages(bytes));
}

/// Copies within RAM, at once. That leaves nothing to wait for, so fences stay where they are.
class HostQueue final : public Queue {
public:
    void copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
    void record(Fence& /*fence*/) override {}
    void wait_for(Fence& fence) override { fence.wait(); }
    void finish() override {}
    Timestamp stamp() override { return stamp_now(); }
};

/// Pinning is slower than a fast disk, so it runs on several threads, ahead of the reads.
class PinAhead {
public:
    PinAhead(Device& device, std::deque<uint64_t> sizes)
        : device_(device), sizes_(std::move(sizes)) {
        top_up();
    }

    Buffer next() {
        Buffer buffer = running_.front().get();
        running_.pop_front();
        top_up();
        return buffer;
    }

private:
    void top_up() {
        constexpr size_t threads = 3;
        for (; running_.size() < threads && !sizes_.empty(); sizes_.pop_front()) {
            running_.push_back(
                std::async(std::launch::async, allocate_pinned, std::ref(device_), sizes_.front()));
        }
    }

    Device& device_;
    std::deque<uint64_t> sizes_;
    std::deque<std::future<Buffer>> running_;
};

}  // namespace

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
    std::vector<Tier> result;
    for (const Home& home : layers_) result.push_back(tier_of(home));
    return result;
}

bool WeightStore::all_resident() const {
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

void WeightStore::place(std::span<const Tier> tiers, const Control& control) {
    try {
        move_layers(tiers, control);
        if (!all_resident()) start_pipeline(streamed_layers());
    } catch (const Error&) {
        make_room_for_ring();
        throw;
    }
}

/// After a failed move, layers may have taken the ring's place. They go back to disk.
void WeightStore::make_room_for_ring() {
    for (Home& home : layers_) {
        if (all_resident() || memory_.ring) return;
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
    std::vector<Move> from_disk;
    uint64_t total_bytes = 0;
    const auto note = [&](Home& home, const WeightBlock* block, bool to_device) {
        (tier_of(home) == Tier::Disk ? from_disk : in_memory).push_back({&home, block, to_device});
        total_bytes += home.block->bytes();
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
    if (!from_disk.empty()) load_from_disk(from_disk, advance, control.stop);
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

void WeightStore::load_from_disk(std::span<const Move> moves,
                                 const std::function<void(uint64_t)>& advance,
                                 const std::stop_token& stop) {
    std::vector<Extent> sources;
    std::deque<uint64_t> pinned_sizes;
    for (const Move& move : moves) {
        move.block->append_sources(sources);
        if (!move.to_device) pinned_sizes.push_back(move.block->bytes());
    }
    const StagingShape shape = StagingShape::for_loading(layout_.largest_layer_bytes());
    const Buffer staging = allocate_pinned(device_, shape.bytes());
    DiskStream disk(device_, files_, traffic_, staging, shape, sources, DiskStream::Repeat::Once);
    PinAhead pinned(device_, std::move(pinned_sizes));
    UploadWindow window(device_, traffic_);
    HostQueue host;
    std::vector<uint8_t> wide;

    for (const Move& move : moves) {
        const WeightBlock& block = *move.block;
        Buffer to = move.to_device ? device_.allocate(block.bytes()) : pinned.next();
        Queue& queue = move.to_device ? device_.transfer() : host;
        const auto on_copy = [&](uint64_t bytes) {
            if (move.to_device) window.add(bytes);
            advance(bytes);
        };
        const auto read = [&](const WeightGroup::Member& member, uint8_t* at) {
            if (!member.is_narrowed())
                return disk.copy_next(at, member.source.bytes, queue, stop, on_copy);
            for (const Extent& piece : member.pieces()) {
                wide.resize(piece.bytes);
                disk.copy_next(wide.data(), piece.bytes, host, stop, on_copy);
                at = narrow(member.source_type, wide, at);
            }
        };
        try {
            for (size_t group = 0; group < block.groups().size(); ++group) {
                for (const WeightGroup::Member& member : block.groups()[group].members())
                    read(member, to.data() + block.offset(group) + member.offset);
            }
            while (!window.empty()) window.wait_for_oldest();
        } catch (...) {
            drain(device_);
            throw;
        }
        move.home->block = move.block;
        (move.to_device ? move.home->resident : move.home->pinned) = std::move(to);
    }
}

void WeightStore::start_pipeline(std::vector<int> layers) {
    pipeline_.reset();
    std::vector<StreamedLayer> streamed;
    for (const int layer : layers) {
        const Home& home = layers_[layer];
        streamed.push_back({home.block, home.pinned.data()});
        if (!home.pinned && !memory_.staging)
            memory_.staging = allocate_pinned(device_, memory_.staging_shape.bytes());
    }
    if (!memory_.ring) memory_.ring = device_.allocate(memory_.ring_offsets.back());
    pipeline_.emplace(device_, files_, traffic_, memory_, std::move(streamed));
    pipeline_layers_ = std::move(layers);
}

void WeightStore::begin_pass(std::stop_token stop, std::span<const int> skipped) {
    stop_ = std::move(stop);
    std::vector<int> needed = streamed_layers();
    std::erase_if(needed, [&](int layer) {
        return std::binary_search(skipped.begin(), skipped.end(), layer);
    });
    // A pass over resident layers alone leaves the ring to fill for the next one.
    if (needed.empty()) return;
    if (!pipeline_ || needed != pipeline_layers_ || !pipeline_->ready_for_pass())
        start_pipeline(std::move(needed));
}

std::span<const WeightMatrix> WeightStore::fetch(int layer, int group) {
    if (stop_.stop_requested()) throw Interrupted();
    if (pipeline_) pipeline_->release();
    const Home& home = layers_[layer];
    const uint8_t* data = home.resident ? home.resident.data() + home.block->offset(group)
                                        : pipeline_->acquire(stop_);
    fetched_.clear();
    for (const WeightGroup::Member& member : home.block->groups()[group].members()) {
        fetched_.push_back(member.matrix);
        fetched_.back().data = data + member.offset;
    }
    return fetched_;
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

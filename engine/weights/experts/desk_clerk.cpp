#include "weights/experts/desk_clerk.h"

#include <algorithm>
#include <utility>

namespace spillway {
namespace {

static_assert(ExpertDesk::max_tokens == CpuAssist::max_tokens);

/// Room for one row of input for each token, or of results for one choice of each.
size_t rows_bytes(const WeightLayout& layout) {
    int width = 0;
    for (const ExpertShape& shape : layout.expert_shapes())
        width = std::max(width, shape.down.shape.rows);
    return sizeof(float) * ExpertDesk::max_tokens * padded_width(width);
}

}  // namespace

DeskClerk::DeskClerk(Device& device, const WeightLayout& layout, const RamCache& ram)
    : ram_(ram),
      layout_(layout),
      shapes_(layout.expert_shapes()),
      memory_(device.allocate_mapped(host_bytes(layout))),
      desk_(new (memory_.data()) ExpertDesk),
      input_(memory_.data() + sizeof(ExpertDesk)),
      results_(memory_.as<float>(sizeof(ExpertDesk) + rows_bytes(layout))) {}

uint64_t DeskClerk::host_bytes(const WeightLayout& layout) {
    return sizeof(ExpertDesk) + (1 + layout.used_experts) * rows_bytes(layout);
}

void DeskClerk::describe(ExpertDirectory& directory) const {
    directory.desk = desk_;
    directory.desk_input = reinterpret_cast<Granule*>(input_);
    directory.desk_results = results_;
}

void DeskClerk::reset() {
    desk_->ticket = desk_->served = 0;
}

void DeskClerk::open(CpuAssist& assist) {
    thread_.start([this, &assist](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            const uint32_t ticket = observe(desk_->ticket);
            if (ticket == desk_->served) {
                std::this_thread::yield();
                continue;
            }
            try {
                serve(assist, desk_->order);
            } catch (...) {
                failure_ = std::current_exception();
            }
            publish(desk_->served, ticket);
        }
    });
}

uint64_t DeskClerk::close() {
    thread_.halt();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return std::exchange(computed_bytes_, 0);
}

void DeskClerk::serve(CpuAssist& assist, const ExpertDesk::Order& order) {
    ExpertWork work = order.work;
    choices_.assign(order.choices, order.choices + work.results.tokens);
    table_.assign(work.routing.experts, nullptr);
    for (int32_t& expert : choices_) {
        if (expert < 0) {
            expert = ~expert;
        } else if (table_[expert] == nullptr) {
            table_[expert] = ram_.find({order.layer, expert});
            computed_bytes_ += layout_.experts[order.layer].offset(1);
        }
    }
    work.in.data = input_;
    work.routing.choices = choices_.data();
    work.results.data = results_;
    assist.compute_experts(work, shapes_[order.layer], table_.data());
}

}  // namespace spillway

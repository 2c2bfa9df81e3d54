#include "desktop/gauges/bill.h"

#include "desktop/common/wording.h"

namespace spillway::desktop {

void Bill::show(const MemoryBill& bill) {
    const auto whole = static_cast<double>(std::max({bill.budget_bytes, bill.total_bytes(), 1UL}));
    const auto part = [whole](const char* name, uint64_t bytes, bool is_draft = false) {
        return BillRow{name, size_text(bytes), static_cast<double>(bytes) / whole, is_draft};
    };
    QList<BillRow> parts{part("Weights", bill.weights_bytes), part("KV cache", bill.kv_bytes),
                         part("Ring", bill.ring_bytes), part("Scratch", bill.scratch_bytes)};
    if (bill.draft_bytes > 0) parts.append(part("Draft", bill.draft_bytes, true));
    parts_.assign(parts);
    summary_ = size_out_of(bill.total_bytes(), bill.budget_bytes);
    over_budget_ = bill.total_bytes() > bill.budget_bytes;
    emit changed();
}

}  // namespace spillway::desktop

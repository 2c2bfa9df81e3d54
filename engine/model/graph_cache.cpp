#include "model/graph_cache.h"

#include <algorithm>

namespace spillway {

bool GraphCache::replay(const Pass& pass, const std::function<void()>& work) {
    const std::optional<uint64_t> version = pass.weights.recordable_version();
    if (!device_.traits().is_gpu || !version || pass.tokens() > max_tokens ||
        pass.taps != nullptr || !pass.skipped_layers.empty())
        return false;

    std::vector<uint64_t> key{*version, pass.phase == Phase::Prefill ? 1U : 0U};
    for (const Segment& segment : pass.segments) {
        const RecurrentState* recurrent = segment.sequence.cache().recurrent();
        key.insert(key.end(), {segment.sequence.id(), segment.nodes.size(),
                               recurrent != nullptr && recurrent->is_logging() ? 1U : 0U});
    }
    const auto graph = std::ranges::find(graphs_, key, &Graph::key);
    if (graph == graphs_.end()) {
        if (graphs_.size() == max_graphs) graphs_.pop_back();
        graphs_.push_front({std::move(key)});
        return false;
    }
    graphs_.splice(graphs_.begin(), graphs_, graph);
    if (!graph->launch) graph->launch = device_.record(work);
    graph->launch();
    return true;
}

}  // namespace spillway

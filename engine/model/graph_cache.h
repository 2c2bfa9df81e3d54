#pragma once

#include <functional>
#include <list>
#include <vector>

#include "model/pass.h"

namespace spillway {

/// Replays short passes that need nothing of the host as CUDA graphs, where issuing their
/// operations one by one would show.
class GraphCache {
public:
    static constexpr int max_tokens = 64;
    /// The one that was used longest ago gives way.
    static constexpr size_t max_graphs = 24;

    explicit GraphCache(Device& device) : device_(device) {}

    /// False if the caller must issue `work` itself. A pass is recorded the second time that its
    /// like comes up.
    bool replay(const Pass& pass, const std::function<void()>& work);

private:
    struct Graph {
        /// All that the operations' arguments depend on: the weights' version, whether it reads a
        /// prompt, and then each segment's sequence, its size, and whether it is logged.
        std::vector<uint64_t> key;
        std::function<void()> launch;
    };

    Device& device_;
    std::list<Graph> graphs_;  ///< The latest first.
};

}  // namespace spillway

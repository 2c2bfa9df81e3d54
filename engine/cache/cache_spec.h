// What a model's layers remember of a text.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "delta_log.h"
#include "steps/convolution.h"
#include "steps/indexer.h"
#include "steps/mamba.h"

namespace spillway {

/// Keys and values, recurrent state, both, or nothing.
struct LayerCacheSpec {
    HeadShape heads;                  ///< Without KV heads if the layer stores no keys.
    int window = 0;                   ///< See AttentionSettings.
    std::optional<int> borrows_from;  ///< An earlier layer, whose keys and values it reads.
    uint64_t state_floats = 0;
    bool keys_are_values = false;
    std::optional<IndexerShape> indexer;  ///< It keeps a key for each block of slots.
    // What the state is for:
    std::optional<DeltaShape> delta_net;
    std::optional<MambaShape> mamba;
    std::optional<ConvolutionShape> convolution;
    int history_offset = 0;  ///< Of the convolution, in the state.
};

struct CacheSpec {
    std::vector<LayerCacheSpec> layers;
    bool takes_guesses = true;
    bool takes_trees = true;    ///< Of guesses; or else only chains.
    int logged_nodes = 0;       ///< See ModelSpec; 0 without recurrent layers.
    int final_state_width = 0;  ///< If not 0, it keeps FinalStates.
    bool keeps_only_a_trees_states = false;

    /// 0 if no layer has one.
    [[nodiscard]] int widest_window() const {
        return std::ranges::max(layers, {}, &LayerCacheSpec::window).window;
    }
};

}  // namespace spillway

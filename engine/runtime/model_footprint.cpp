#include "runtime/model_footprint.h"

#include <algorithm>

#include "cache/kept/prompt_keeper.h"
#include "model/graph_cache.h"
#include "model/sweep.h"
#include "model/workspace.h"
#include "weights/requantize.h"
#include "weights/weight_store.h"

namespace spillway {
namespace {

int context_tokens_for(const ModelSpec& spec, int asked) {
    constexpr int usual = 4096;
    if (asked == 0) return std::min(usual, spec.trained_context_tokens);
    if (asked < 2 || asked > max_cache_slots) {
        throw Error("The context must hold between 2 and " + std::to_string(max_cache_slots) +
                    " tokens.");
    }
    return asked;
}

std::vector<double> group_shares(const WeightLayout& layout) {
    const auto all = static_cast<double>(layout.total_bytes() - layout.output.bytes());
    std::vector<double> shares(LayerGroupCount);
    for (const WeightBlock& layer : layout.layers) {
        for (size_t group = 0; group < shares.size(); ++group)
            shares[group] += static_cast<double>(layer.groups()[group].bytes()) / all;
    }
    return shares;
}

Footprint with_experts(Footprint footprint, const WeightLayout& layout) {
    const auto allocated = [&](uint64_t bytes) {
        return round_up(bytes, footprint.allocation_step_bytes);
    };
    const size_t experts = layout.experts.front().groups().size();
    for (const WeightBlock& layer : layout.layers)
        footprint.output_bytes += allocated(layer.bytes());
    for (const WeightBlock& layer : layout.experts) footprint.layer_bytes.push_back(layer.bytes());
    footprint.device_scratch_bytes += allocated(sizeof(void*) * layout.experts.size() * experts) +
                                      allocated(CardCache::device_bytes(layout.experts));
    footprint.host_scratch_bytes +=
        CardCache::device_bytes(layout.experts) + DeskClerk::host_bytes(layout);
    footprint.ring_bytes = allocated(ExpertStore::ring_bytes(layout.experts));
    footprint.streaming_staging_bytes = footprint.loading_staging_bytes;
    footprint.active_share = layout.used_experts / static_cast<double>(experts);
    return footprint;
}

Footprint footprint_of(const ModelSpec& spec, const DeviceTraits& traits,
                       const LoadOptions& options) {
    const int context_tokens = context_tokens_for(spec, options.context_tokens);
    constexpr uint64_t tokenizer_bytes_per_token = 400;
    const WeightLayout layout = weight_layout(spec);
    const WorkspaceLayout workspace(spec, traits, batch_tokens_for(spec, traits, context_tokens));
    const auto allocated = [&](uint64_t bytes) {
        return round_up(bytes, traits.allocation_step_bytes);
    };
    Footprint footprint{
        .has_vram = traits.has_own_memory,
        .is_gpu = traits.is_gpu,
        .output_bytes = spec.borrows_output ? 0 : layout.output.bytes(),
        .allocation_step_bytes = traits.allocation_step_bytes,
        .kv_bytes = KvCache::bytes(cache_spec(spec), context_tokens, options.kv_type,
                                   traits.allocation_step_bytes),
        .device_scratch_bytes = traits.runtime_bytes + allocated(workspace.device_bytes) +
                                allocated(Parameters::bytes(spec)),
        .graph_bytes =
            GraphCache::max_graphs * spec.layers.size() * traits.recording_bytes_per_layer,
        .host_scratch_bytes = traits.host_runtime_bytes + workspace.host_bytes +
                              Sequence::host_bytes(cache_spec(spec), context_tokens) +
                              tokenizer_bytes_per_token * spec.vocabulary_size,
        .ring_bytes = allocated(layout.ring_offsets().back()),
        .loading_staging_bytes = StagingShape::for_loading(layout.largest_layer_bytes()).bytes(),
        .streaming_staging_bytes =
            StagingShape::for_streaming(layout.largest_layer_bytes()).bytes(),
        .context_tokens = context_tokens,
        .work = {static_cast<double>(layout.token_bytes()),
                 static_cast<double>(layout.token_weights()), spec.layer_count()},
    };
    const int longest_prompt =
        options.context_tokens > 0 ? options.context_tokens : spec.trained_context_tokens;
    if (const int swept = std::min(sweep_tokens_for(spec, workspace.batch_tokens), longest_prompt);
        swept > workspace.batch_tokens)
        footprint.sweep_bytes = residual_bytes(spec, swept);
    if (!options.prompt_cache.empty())
        footprint.host_scratch_bytes +=
            PromptKeeper::transit_bytes(cache_spec(spec), options.kv_type);
    if (options.cpu_assist && traits.is_gpu) footprint.host_scratch_bytes += CpuAssist::host_bytes;
    if (!layout.experts.empty()) {
        footprint.device_scratch_bytes += allocated(ExpertPredictor::device_bytes(spec));
        return with_experts(std::move(footprint), layout);
    }

    footprint.group_shares = group_shares(layout);
    const bool requantizes = options.shortcuts.requant_q4k && traits.has_own_memory;
    if (requantizes) footprint.host_scratch_bytes += requantize_scratch_bytes;
    for (const WeightBlock& layer : layout.layers) {
        footprint.layer_bytes.push_back(layer.bytes());
        if (requantizes) footprint.requantized_bytes.push_back(layer.requantized().bytes());
    }
    return footprint;
}

}  // namespace

Footprint footprint_of(const ModelSpec& spec, const ModelSpec* draft, const DeviceTraits& traits,
                       LoadOptions options, bool reads_to_device) {
    Footprint footprint = footprint_of(spec, traits, options);
    if (reads_to_device) {
        footprint.device_staging_bytes =
            round_up(footprint.streaming_staging_bytes, traits.allocation_step_bytes);
        footprint.streaming_staging_bytes = footprint.loading_staging_bytes;
    }
    if (draft == nullptr) return footprint;

    options.context_tokens = footprint.context_tokens;
    options.shortcuts = {};
    options.cpu_assist = false;
    options.prompt_cache.clear();
    const Footprint own = footprint_of(*draft, traits, options);
    footprint.draft_bytes = own.kv_bytes + own.device_scratch_bytes + own.graph_bytes -
                            traits.runtime_bytes +
                            round_up(own.output_bytes, own.allocation_step_bytes);
    for (const uint64_t bytes : own.layer_bytes)
        footprint.draft_bytes += round_up(bytes, own.allocation_step_bytes);
    footprint.draft_work = own.work;
    if (draft->head) footprint.draft_block_tokens = draft->head->block_tokens;
    const int nodes = options.speculation.nodes;
    footprint.most_nodes = std::min(nodes > 0 ? nodes : Speculation::max_nodes,
                                    batch_tokens_for(spec, traits, footprint.context_tokens));
    if (const int logged = cache_spec(spec).logged_nodes; logged > 0)
        footprint.most_nodes = std::min(footprint.most_nodes, logged);
    footprint.least_nodes = nodes > 0 ? footprint.most_nodes : 1;
    footprint.host_scratch_bytes += own.host_scratch_bytes - traits.host_runtime_bytes;
    footprint.loading_staging_bytes =
        std::max(footprint.loading_staging_bytes, own.loading_staging_bytes);
    return footprint;
}

}  // namespace spillway

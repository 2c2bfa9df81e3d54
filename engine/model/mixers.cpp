// The kinds of mixer. Only in their loops over segments do tokens meet, and only those of one
// sequence.
#include "head_products.h"
#include "model/layer_pass.h"

namespace spillway {

void LayerPass::attend(const AttentionSpec& attention) {
    for (const SegmentView& segment : workspace_.segments()) {
        AttentionSettings settings = vectors_.settings(attention);
        settings.both_ways = attention.guesses_both_ways && pass_.phase == Phase::Draft;
        settings.angles = segment.angles;
        settings.both_ways |= segment.both_ways == BothWays::Everywhere ||
                              (segment.both_ways == BothWays::InWindows && attention.window > 0);
        device_.attend(segment.rows_of(x_.projected), settings, segment.batch,
                       state_of(segment).cache, segment.rows_of(x_.mixed));
    }
}

void LayerPass::attend_to_blocks(const AttentionSpec& attention, const IndexerSpec& indexer) {
    const IndexerShape& shape = indexer.shape;
    const Activations queries = x_.parts.index_queries;
    for (const SegmentView& segment : workspace_.segments()) {
        const LayerState& state = state_of(segment);
        const Activations side = segment.rows_of(x_.side);
        const int32_t* positions = segment.batch.positions;
        device_.run_step(steps::PoolKeys{shape,
                                         vectors_.index_treatment(attention, indexer.key_norm),
                                         segment.batch,
                                         {side, queries.width, shape.size},
                                         state.recurrent,
                                         state.block_keys,
                                         logs_of(segment).state});
        device_.run_step(
            steps::TreatQueries{shape, vectors_.index_treatment(attention, indexer.query_norm),
                                positions, side, segment.rows_of(queries)});

        const BlockPicks picks(state.scratch, state.cache.slots, shape.block_tokens);
        for (int first = 0; first < segment.batch.tokens; first += BlockPicks::slab_tokens) {
            const int tokens = std::min(BlockPicks::slab_tokens, segment.batch.tokens - first);
            SegmentView slab = segment;
            slab.first_row += first;
            slab.batch = {tokens, picks.slots, positions + first, picks.mask};
            device_.run_step(steps::ScoreBlocks{shape, positions + first, slab.rows_of(queries),
                                                state.block_keys, picks});
            device_.run_step(steps::PickBlocks{shape, positions + first, tokens, picks});
            device_.attend(slab.rows_of(x_.projected), vectors_.settings(attention), slab.batch,
                           state.cache, slab.rows_of(x_.mixed));
        }
    }
}

void LayerPass::attend_in_latent_space(const AttentionSpec& attention, const LatentSpec& latent,
                                       Matrices weights) {
    const LatentBuffers& x = x_.parts.latent;
    const int heads = attention.heads.heads;
    const int size = attention.heads.size;
    const int rotated = latent.rotated;
    const Activations queries = latent.query_up ? x.queries : x_.projected;
    if (latent.query_up) {
        matmul_.norm_project(
            {x_.projected, vectors_[latent.query_norm], spec_.norm_epsilon, x.short_query},
            weights.first(1), queries);
    }
    device_.convert(queries, x.queries_in);
    device_.project_heads({.heads = heads,
                           .weights = latent.key_up
                                          ? weights.last(2).front()
                                          : vectors_.matrix(latent.transposed_key_up,
                                                            heads * latent.rank, latent.plain),
                           .in = x.queries_in,
                           .out = x.heads,
                           .out_size = size,
                           .out_first = rotated,
                           .gathered = x.gathered_queries,
                           .indices = x.indices});
    device_.run_step(steps::CopyHeads{
        {queries, latent.plain, rotated}, x.heads, heads, latent.plain + rotated, size});

    const int key = heads * size;
    device_.run_step(steps::CopyHeads{{x_.side, latent.rank, rotated}, {x.heads, key, rotated}});
    device_.run_step(steps::GroupNorm{{x_.side, 0, latent.rank},
                                      1,
                                      vectors_[latent.norm],
                                      spec_.norm_epsilon,
                                      {x.heads, key + rotated, latent.rank}});

    for (const SegmentView& segment : workspace_.segments()) {
        device_.attend(segment.rows_of(x.heads), vectors_.settings(attention), segment.batch,
                       state_of(segment).cache, segment.rows_of(x.attended));
    }

    device_.project_heads({.heads = heads,
                           .weights = weights.back(),
                           .skipped_rows = latent.key_up ? 0 : latent.plain,
                           .in = x.attended,
                           .in_first = rotated,
                           .out = x_.parts.mixed,
                           .out_size = x_.mixed.width / heads,
                           .gathered = x.gathered_results,
                           .indices = x.indices});
    device_.convert(x_.parts.mixed, x_.mixed);
}

void LayerPass::run_delta_net(const DeltaNetSpec& net) {
    for (const SegmentView& segment : workspace_.segments()) {
        DeltaNetSettings settings = vectors_.settings(net);
        settings.log = logs_of(segment).state;
        device_.run_delta_net(segment.rows_of(x_.projected), settings, segment.batch,
                              state_of(segment).recurrent, segment.rows_of(x_.mixed));
    }
}

void LayerPass::run_mamba(const MambaSpec& mamba) {
    const MambaShape& shape = mamba.shape;
    const Activations mixed = x_.parts.mixed;
    for (const SegmentView& segment : workspace_.segments()) {
        const Activations projected = segment.rows_of(x_.projected);
        steps::Convolve convolution = convolve(mamba.convolution, segment, shape.state_floats());
        convolution.in = {projected, shape.inner(), shape.channels()};
        convolution.out = segment.rows_of(x_.parts.convolved);
        convolution.applies_silu = true;
        device_.run_step(convolution);
        const steps::MambaScan scan{
            .shape = shape,
            .step_bias = vectors_[mamba.step_bias],
            .decay_rate = vectors_[mamba.decay_rate],
            .skip = vectors_[mamba.skip],
            .batch = segment.batch,
            .state = state_of(segment).recurrent,
            .log = logs_of(segment).state,
            .convolved = convolution.out,
            .step_sizes = {projected, shape.inner() + shape.channels(), shape.heads},
            .z = {projected, 0, shape.inner()},
            .out = segment.rows_of(mixed)};
        if (scan.log != nullptr) device_.run_step(steps::LogMamba{scan});
        device_.run_step(scan);
    }
    device_.run_step(
        steps::GroupNorm{mixed, shape.groups, vectors_[mamba.norm], spec_.norm_epsilon, mixed});
    device_.convert(mixed, x_.mixed);
}

void LayerPass::run_gated_convolution(const ConvolutionSpec& convolution) {
    const int channels = convolution.shape.channels;
    for (const SegmentView& segment : workspace_.segments()) {
        const Activations projected = segment.rows_of(x_.projected);
        steps::Convolve step = convolve(convolution, segment);
        step.in_gate = {projected, 0, channels};
        step.out_gate = {projected, channels, channels};
        step.in = {projected, 2 * channels, channels};
        step.out = segment.rows_of(x_.parts.mixed);
        device_.run_step(step);
    }
    device_.convert(x_.parts.mixed, x_.mixed);
}

steps::Convolve LayerPass::convolve(const ConvolutionSpec& convolution, const SegmentView& segment,
                                    int state_offset) const {
    return {convolution.shape,
            vectors_[convolution.weights],
            vectors_[convolution.bias],
            segment.batch,
            state_of(segment).recurrent + state_offset,
            logs_of(segment).convolution};
}

}  // namespace spillway

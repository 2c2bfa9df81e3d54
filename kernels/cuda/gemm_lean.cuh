// The main loop of the tiled product for sixteen tokens and the K formats. So few tokens make it
// bound by the instructions that decode, and this loop has two thirds of the usual one's.
//
// A byte with zeros above it is a subnormal F16 number, which one FMA turns into a weight. For that
// FMA's factor to fit F16, the weights come out divided by `shrink`. A block of weights beyond
// about 8 may still give sums that are not finite, and is left to the usual loop.
#pragma once

#include "cuda/weight_tile.cuh"

namespace spillway::cuda::lean {

inline constexpr int tokens = 16;
inline constexpr int span_columns = 256;
inline constexpr int steps = span_columns / step_columns;

template <class Format>
inline constexpr bool takes =
    std::is_same_v<Format, quant::Q4_K> || std::is_same_v<Format, quant::Q5_K> ||
    std::is_same_v<Format, quant::Q6_K>;
/// Quants go to the top of their byte where that takes no more instructions.
template <class Format>
inline constexpr int raised_bits = std::is_same_v<Format, quant::Q4_K> ? 4 : 0;
/// So a weight is rounded to a multiple of 2^-19, or of 2^-17, if F16 itself is finer there.
template <class Format>
inline constexpr float shrink = raised_bits<Format> > 0 ? 32 : 128;
/// A subnormal counts in units of 2^-24.
template <class Format>
inline constexpr float scale_factor = (1 << (24 - raised_bits<Format>)) / shrink<Format>;

inline constexpr int token_bytes = 2 * span_columns;
inline constexpr int activation_bytes = tokens * token_bytes;

template <class Format, int Warps>
inline constexpr int stage_bytes = activation_bytes + (Span<Format>::tile_bytes * Warps);

/// What quant::scale_by_k_header gives for a lane's two groups, worked out in pairs of F16 numbers.
class KHeader {
public:
    __device__ KHeader()
        : own_bytes_(lane_in_quad() % 2 == 0 ? 0x5410 : 0x7632),
          shift_(is_late() ? 2 : 0),
          early_bits_(is_late() ? 0x30303030U : 0x3f3f3f3fU) {
        asm("" : "+r"(own_bytes_), "+r"(shift_), "+r"(early_bits_));
    }

    /// A factor and an offset for each.
    template <class Format>
    __device__ __forceinline__ void read(const uint8_t* block, __half2 (&terms)[2]) const {
        const quant::Words header = quant::load_words<16>(block);
        const auto [units, scales, mins, nibbles] = header.word;
        const uint32_t early = __byte_perm(scales, mins, own_bytes_) >> shift_;
        const uint32_t late = __byte_perm(nibbles, nibbles >> 4, own_bytes_);
        const uint32_t all = ((early & early_bits_) | (late & ~early_bits_)) & 0x3f3f3f3fU;
        constexpr float part = 32;  // Of the factor, which as a whole may not fit F16.
        const __half2 scaled_units =
            __hmul2(as_pair(units), __floats2half2_rn(scale_factor<Format> / part, 1));
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            // 0x64 above a byte b is the F16 number 1024 + b.
            const __half2 biased = as_pair(__byte_perm(all, 0x64646464U, i == 0 ? 0x4240 : 0x4341));
            const __half2 multipliers =
                __hfma2(biased, __floats2half2_rn(part, -1 / shrink<Format>),
                        __floats2half2_rn(-1024 * part, 1024 / shrink<Format>));
            terms[i] = __hmul2(multipliers, scaled_units);
        }
    }

private:
    __device__ static bool is_late() {
        return lane_in_quad() >= 2;
    }

    uint32_t own_bytes_;
    uint32_t shift_;
    uint32_t early_bits_;
};

/// A lane's part of one block, step by step.
template <class Format>
class BlockDecoder {
public:
    __device__ BlockDecoder(const uint8_t* block, const KHeader& header) : block_(block) {
        if constexpr (has_header) header.read<Format>(block, terms_);
    }

    __device__ __forceinline__ Halves decode(int step) const {
        const quant::Slice slice = Format::unpack(block_, slice_of_step<Format, steps>(step));
        const __half2 terms = has_header ? terms_[step / 2] : terms_of(slice.scale);
        Halves result;
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const uint32_t bytes = slice.quants.word[i / 2] << raised_bits<Format>;
            const __half2 pair = as_pair(__byte_perm(bytes, 0, i % 2 == 0 ? 0x4140 : 0x4342));
            result.pair[i] = as_word(__hfma2(pair, __low2half2(terms), __high2half2(terms)));
        }
        return result;
    }

private:
    static constexpr bool has_header = Format::zero == 0;

    __device__ static __half2 terms_of(float scale) {
        return __floats2half2_rn(scale * scale_factor<Format>,
                                 scale * (-Format::zero / shrink<Format>));
    }

    const uint8_t* block_;
    __half2 terms_[2] = {};
};

/// A thread's share in copying span after span. It keeps its addresses, which the compiler would
/// work out anew for each.
template <class Format, int Warps>
class Copier {
public:
    __device__ Copier(const Panel& panel, const Operand& in, int first_span, uint8_t* stage) {
        const int lane = threadIdx.x % warp_lanes;
#pragma unroll
        for (int i = 0; i < rows; ++i) {
            const int row = i * rows_at_once + lane / row_lanes;
            rows_[i] = panel.row(warp_index(), row / 8, row % 8) + first_span * Layout::bytes +
                       16 * (lane % row_lanes);
        }
        weights_to_ = shared_address(stage) + activation_bytes + warp_index() * Layout::tile_bytes +
                      lane / row_lanes * Layout::pitch + 16 * (lane % row_lanes);

        // A tile that is not full repeats its last token.
#pragma unroll
        for (int i = 0; i < ceil_div(tokens, Warps); ++i) {
            const int token =
                min(panel.tokens().first + i * Warps + warp_index(), panel.tokens().end - 1);
            tokens_[i] = static_cast<const uint8_t*>(in.data) + 16 * lane +
                         2 * (static_cast<size_t>(token) * in.width + first_span * span_columns);
        }
        static_assert(Warps % 2 == 0, "All of a thread's tokens are shuffled alike.");
        tokens_to_ = shared_address(stage) + warp_index() * token_bytes +
                     16 * staged_chunk(lane, warp_index());
        asm("" : "+r"(weights_to_), "+r"(tokens_to_));
    }

    // Both start on the next span, for the stage at that offset.

    __device__ __forceinline__ void copy_weights(int stage) {
        const uint32_t to = as_one_register(weights_to_ + stage);
#pragma unroll
        for (int i = 0; i < rows; ++i) {
            const uint8_t* from = rows_[i] - Layout::skew(rows_[i], 0);
#pragma unroll
            for (int chunk = 0; chunk < Layout::chunks; chunk += row_lanes) {
                if (chunk + threadIdx.x % row_lanes >= Layout::chunks) continue;
                copy_async_once<Layout::aligned>(to + i * rows_at_once * Layout::pitch + 16 * chunk,
                                                 from + 16 * chunk);
            }
            advance(rows_[i], Layout::bytes);
        }
    }

    __device__ __forceinline__ void copy_activations(int stage) {
#pragma unroll
        for (int i = 0; i < ceil_div(tokens, Warps); ++i) {
            if (tokens % Warps != 0 && i * Warps + warp_index() >= tokens) break;
            copy_async(tokens_to_ + stage + i * Warps * token_bytes, tokens_[i]);
            advance(tokens_[i], 2 * span_columns);
        }
    }

private:
    using Layout = Span<Format>;
    static constexpr int row_lanes = Layout::aligned ? 8 : 16;
    static constexpr int rows_at_once = warp_lanes / row_lanes;
    static constexpr int rows = tile_rows / rows_at_once;

    __device__ static void advance(const uint8_t*& address, int bytes) {
        address += bytes;
        asm("" : "+l"(address));
    }

    const uint8_t* rows_[rows];
    const uint8_t* tokens_[ceil_div(tokens, Warps)];
    uint32_t weights_to_;
    uint32_t tokens_to_ = 0;
};

/// Sums over this block's share of the columns. `shared` has room for two stages.
template <class Format, int Warps>
__device__ __forceinline__ void sum_split(const Panel& panel, const Operand& in, uint8_t* shared,
                                          float (&sums)[1][tokens / 8][4]) {
    using Layout = Span<Format>;
    const int spans = in.width / span_columns;
    const int first_span = spans * blockIdx.z / gridDim.z;
    const int end_span = spans * (blockIdx.z + 1) / gridDim.z;
    if (first_span == end_span) return;
    constexpr int bytes = stage_bytes<Format, Warps>;
    Copier<Format, Warps> copier(panel, in, first_span, shared);
    copier.copy_weights(0);

    const KHeader header;
    int own_row = activation_bytes + warp_index() * Layout::tile_bytes + quad() * Layout::pitch;
    asm("" : "+r"(own_row));
    int skews[2];
#pragma unroll
    for (int half = 0; half < 2; ++half)
        skews[half] = Layout::skew(panel.row(warp_index(), half), first_span * Layout::bytes);
    await_previous_kernel();
    copier.copy_activations(0);
    commit_copies();

#pragma unroll 1
    for (int left = end_span - first_span, stage = 0; left > 0; --left) {
        wait_for_copies<0>();
        __syncthreads();
        const int freed = bytes - stage;
        if (left > 1) {
            copier.copy_weights(freed);
            copier.copy_activations(freed);
        }
        commit_copies();
        const uint8_t* row = shared + stage + own_row;
        const BlockDecoder<Format> upper(row + skews[0], header);
        const BlockDecoder<Format> lower(row + skews[1] + 8 * Layout::pitch, header);
#pragma unroll
        for (int step = 0; step < steps; ++step) {
            const Halves weights[1][2] = {{upper.decode(step), lower.decode(step)}};
            multiply_step<span_columns>(sums, weights,
                                        reinterpret_cast<const uint4*>(shared + stage),
                                        slice_of_step<Format, steps>(step));
        }
#pragma unroll
        for (int& skew : skews) skew = Layout::skew(nullptr, skew + Layout::bytes);
        stage = freed;
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) sums[0][i / 4][i % 4] *= shrink<Format>;
}

}  // namespace spillway::cuda::lean

// Sixteen rows of a head's matrix in a warp's registers, and their products with a chunk.
#pragma once

#include "cuda/delta_chunk.cuh"

namespace spillway::cuda::delta {

/// [16 rows][chunk_tokens], as two results of `mma`.
struct TokenSums {
    float tiles[2][4] = {};

    /// Calls `body(row, token, sum)` for each of this lane's.
    template <class Body>
    __device__ __forceinline__ void for_each(Body body) {
#pragma unroll
        for (int i = 0; i < 8; ++i) body(quad() + i / 2 % 2 * 8, token_of(i), tiles[i / 4][i % 4]);
    }

    /// this[row][i] += square[i][j] * in[row][j], for every j.
    __device__ __forceinline__ void add_product(const TokenSums& in, const Square& square) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const float* pair = square[i % 2 * 8 + quad()] + i / 2 * 8 + 2 * lane_in_quad();
            mma_tf32(tiles[i % 2], in.tiles[i / 2], pair[0], pair[1]);
        }
    }

    __device__ __forceinline__ void add_scaled(const TokenSums& in,
                                               const float (&scales)[chunk_tokens]) {
#pragma unroll
        for (int i = 0; i < 8; ++i)
            tiles[i / 4][i % 4] += in.tiles[i / 4][i % 4] * scales[token_of(i)];
    }

    __device__ static int token_of(int i) {
        return i / 4 * 8 + 2 * lane_in_quad() + i % 2;
    }
};

/// The rows are results of `mma`. Column c of tile t is the matrix's t / 4 * 32 + 4 * c + t % 4, so
/// that every operand is read four floats at a time.
class Rows {
public:
    /// `row(i)` gives each one's elements, or null for zeros.
    template <class Row>
    __device__ __forceinline__ void load(int size, Row row) {
        for_each_run(size, row, [&](const float* from, int first_tile, int i) {
            const float4 run = from != nullptr ? four_at(from) : float4{};
            tiles_[first_tile][i] = run.x;
            tiles_[first_tile + 1][i] = run.y;
            tiles_[first_tile + 2][i] = run.z;
            tiles_[first_tile + 3][i] = run.w;
        });
    }

    template <class Row>
    __device__ __forceinline__ void store(int size, Row row) const {
        for_each_run(size, row, [&](float* to, int first_tile, int i) {
            if (to == nullptr) return;
            four_at(to) = {tiles_[first_tile][i], tiles_[first_tile + 1][i],
                           tiles_[first_tile + 2][i], tiles_[first_tile + 3][i]};
        });
    }

    /// Adds each row's dot product with each of the chunk's keys, and of its queries.
    __device__ __forceinline__ void multiply(const Chunk& chunk, TokenSums& keys,
                                             TokenSums& queries) const {
#pragma unroll
        for (int first_tile = 0; first_tile < tile_count; first_tile += 4) {
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                const float* run = chunk.parts[i < 2 ? Key : Query][i % 2 * 8 + quad()] +
                                   8 * first_tile + 8 * lane_in_quad();
                const float4 even = four_at(run);
                const float4 odd = four_at(run + 4);
                float(&sums)[4] = (i < 2 ? keys : queries).tiles[i % 2];
                mma_tf32(sums, tiles_[first_tile], even.x, odd.x);
                mma_tf32(sums, tiles_[first_tile + 1], even.y, odd.y);
                mma_tf32(sums, tiles_[first_tile + 2], even.z, odd.z);
                mma_tf32(sums, tiles_[first_tile + 3], even.w, odd.w);
            }
        }
    }

    /// rows = decay * rows + corrections * keys
    __device__ __forceinline__ void update(float decay, const TokenSums& corrections,
                                           const Vectors& keys) {
#pragma unroll
        for (int i = 0; i < 4 * tile_count; ++i) tiles_[i / 4][i % 4] *= decay;
#pragma unroll
        for (int half = 0; half < 2; ++half) {
#pragma unroll
            for (int first_tile = 0; first_tile < tile_count; first_tile += 4) {
                const int token = 8 * half + 2 * lane_in_quad();
                const float4 even = four_at(keys[token] + 8 * first_tile + 4 * quad());
                const float4 odd = four_at(keys[token + 1] + 8 * first_tile + 4 * quad());
                mma_tf32(tiles_[first_tile], corrections.tiles[half], even.x, odd.x);
                mma_tf32(tiles_[first_tile + 1], corrections.tiles[half], even.y, odd.y);
                mma_tf32(tiles_[first_tile + 2], corrections.tiles[half], even.z, odd.z);
                mma_tf32(tiles_[first_tile + 3], corrections.tiles[half], even.w, odd.w);
            }
        }
    }

private:
    static constexpr int tile_count = max_delta_size / 8;

    /// Calls `body(elements, first tile, index in a tile)` for each four that this lane holds.
    template <class Row, class Body>
    __device__ __forceinline__ static void for_each_run(int size, Row row, Body body) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            auto* elements = row(quad() + 8 * half);
#pragma unroll
            for (int first_tile = 0; first_tile < tile_count; first_tile += 4) {
                const int column = 8 * first_tile + 8 * lane_in_quad();
                const bool exists = elements != nullptr && column < size;
                body(exists ? elements + column : nullptr, first_tile, 2 * half);
                body(exists ? elements + column + 4 : nullptr, first_tile, 2 * half + 1);
            }
        }
    }

    float tiles_[tile_count][4];
};

}  // namespace spillway::cuda::delta

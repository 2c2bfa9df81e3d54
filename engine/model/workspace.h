#pragma once

#include "device/device.h"
#include "model/batch.h"
#include "model/model_spec.h"

namespace spillway {

/// Where the activations of a pass lie, as offsets into one device buffer and one pinned one.
struct WorkspaceLayout {
    WorkspaceLayout(const ModelSpec& spec, const DeviceTraits& traits, int max_batch_tokens);

    /// Logits are computed for so many tokens at a time.
    static constexpr int logit_rows = 64;

    int batch_tokens = 0;

    // At the start of both buffers, and uploaded with each pass:
    size_t slots = 0;
    size_t positions = 0;
    size_t mask = 0;
    size_t residual = 0;

    size_t normed = 0;
    size_t qkv = 0;
    size_t attended = 0;
    size_t hidden = 0;
    size_t logits = 0;
    size_t device_bytes = 0;

    size_t host_logits = 0;
    size_t host_bytes = 0;
};

/// How many tokens of a prompt go through in one pass. It does not depend on placement, so neither
/// do the logits. Large models are the ones that stream, and get large batches: each pass crosses
/// the link once.
int batch_tokens_for(const ModelSpec& spec, const DeviceTraits& traits, int context_tokens);

/// The activations of a batch.
struct PassBuffers {
    BatchView batch;
    Activations residual;  ///< [tokens][width]
    Operand normed;        ///< [tokens][width]
    Activations qkv;       ///< [tokens][qkv_width]
    Operand attended;      ///< [tokens][attention_width]
    Operand hidden;        ///< [tokens][ffn_width]
};

class Workspace {
public:
    Workspace(Device& device, const ModelSpec& spec, int max_batch_tokens);

    [[nodiscard]] int batch_tokens() const { return layout_.batch_tokens; }
    [[nodiscard]] PassBuffers buffers(int tokens) const;
    [[nodiscard]] Activations logits(int tokens) const;

    /// Waits for the last pass, and returns where the next one's embeddings go: [tokens][width].
    float* begin_input();
    /// Enqueues the upload of those embeddings, and of the batch.
    void upload_input(const Batch& batch);
    /// Waits for a row of `logits`. The result is good until the next download.
    std::span<const float> download_logits(int row);
    /// The same for the residual of a pass's last tokens.
    std::span<const float> download_residual(const PassBuffers& pass, int tokens);

private:
    Device& device_;
    const ModelSpec& spec_;
    WorkspaceLayout layout_;
    Buffer memory_;
    Buffer host_;
};

}  // namespace spillway

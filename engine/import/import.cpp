#include "spillway/import.h"

#include <algorithm>

#include "gguf/encode.h"
#include "import/llama_config.h"
#include "import/safetensors.h"
#include "import/tokenizer_files.h"
#include "quant/formats.h"

namespace spillway::importer {
namespace {

using OnProgress = std::function<bool(uint64_t, uint64_t)>;

/// Hugging Face rotates a head's two halves, and GGUF's llama adjacent pairs: interleaves the rows
/// of each head to match.
std::vector<float> pair_up_rows(const std::vector<float>& rows, int64_t columns,
                                int64_t head_size) {
    std::vector<float> paired(rows.size());
    for (int64_t row = 0; row < std::ssize(rows) / columns; ++row) {
        const int64_t within = row % head_size;
        const int64_t source = row - within + within / 2 + within % 2 * (head_size / 2);
        std::copy_n(&rows[source * columns], columns, &paired[row * columns]);
    }
    return paired;
}

/// Hands a folder's tensors to a writer, under their GGUF names. It must outlive the writing.
class WeightConverter {
public:
    WeightConverter(const std::filesystem::path& folder, gguf::Writer& writer,
                    OnProgress on_progress)
        : unclaimed_(find_tensors(folder)), writer_(writer), on_progress_(std::move(on_progress)) {}

    void add_all(const LlamaShape& shape) {
        const int64_t width = shape.width;
        const int64_t query_width = shape.heads * shape.head_size;
        const int64_t kv_width = shape.kv_heads * shape.head_size;
        add("model.embed_tokens", "token_embd", {shape.vocabulary, width});
        for (int layer = 0; layer < shape.layers; ++layer) {
            const std::string from = "model.layers." + std::to_string(layer) + ".";
            const std::string to = "blk." + std::to_string(layer) + ".";
            add(from + "input_layernorm", to + "attn_norm", {width});
            add(from + "self_attn.q_proj", to + "attn_q", {query_width, width}, shape.head_size);
            add(from + "self_attn.k_proj", to + "attn_k", {kv_width, width}, shape.head_size);
            add(from + "self_attn.v_proj", to + "attn_v", {kv_width, width});
            add(from + "self_attn.o_proj", to + "attn_output", {width, query_width});
            add(from + "post_attention_layernorm", to + "ffn_norm", {width});
            add(from + "mlp.gate_proj", to + "ffn_gate", {shape.ffn, width});
            add(from + "mlp.up_proj", to + "ffn_up", {shape.ffn, width});
            add(from + "mlp.down_proj", to + "ffn_down", {width, shape.ffn});
        }
        add("model.norm", "output_norm", {width});
        if (!shape.tied_output) add("lm_head", "output", {shape.vocabulary, width});

        for (const auto& [name, tensor] : unclaimed_) {
            if (name == "lm_head.weight" || name.ends_with(".rotary_emb.inv_freq")) continue;
            throw Error("The model has the tensor " + gguf::printable(name) +
                        ", which is no part of a plain Llama. Download a GGUF of it.");
        }
    }

private:
    /// `rotated_rows` is the size of a head that is rotated, or 1.
    void add(const std::string& from, const std::string& to, const std::vector<int64_t>& shape,
             int64_t rotated_rows = 1) {
        const auto entry = unclaimed_.extract(from + ".weight");
        if (entry.empty()) throw Error("The model lacks the tensor " + from + ".weight.");
        const StoredTensor& tensor = entry.mapped();
        if (tensor.shape != shape) {
            throw Error("The tensor " + tensor.name +
                        " does not have the shape that config.json gives.");
        }
        const bool whole_blocks = shape.back() % quant::Q8_0::block_weights == 0;
        const bool is_quantized = shape.size() == 2 && whole_blocks;
        const quant::WeightType type = is_quantized ? quant::Q8_0::type : quant::F32::type;
        total_bytes_ += tensor.bytes;
        writer_.add_tensor(
            to + ".weight", type, {shape.rbegin(), shape.rend()},
            [this, tensor, type, rotated_rows] { return convert(tensor, type, rotated_rows); });
    }

    /// Works in pieces, so that a cancellation takes effect soon and little is held as floats.
    std::vector<uint8_t> convert(const StoredTensor& tensor, quant::WeightType type,
                                 int64_t rotated_rows) {
        constexpr uint64_t weights_wanted = 1 << 20;
        const int64_t columns = tensor.shape.back();
        const uint64_t total = tensor.bytes / tensor.weight_bytes();
        const uint64_t piece = gguf::align_up(weights_wanted, columns * rotated_rows);
        std::vector<uint8_t> bytes;
        for (uint64_t first = 0; first < total; first += piece) {
            std::vector<float> weights = tensor.read(first, std::min(piece, total - first));
            if (rotated_rows > 1) weights = pair_up_rows(weights, columns, rotated_rows);
            const std::vector<uint8_t> encoded = gguf::encode_weights(type, weights);
            bytes.insert(bytes.end(), encoded.begin(), encoded.end());
            done_bytes_ += weights.size() * tensor.weight_bytes();
            if (on_progress_ && !on_progress_(done_bytes_, total_bytes_)) {
                throw Error("The import was cancelled.");
            }
        }
        return bytes;
    }

    std::map<std::string, StoredTensor> unclaimed_;
    gguf::Writer& writer_;
    OnProgress on_progress_;
    uint64_t done_bytes_ = 0;
    uint64_t total_bytes_ = 0;
};

/// After the folder. In a Hugging Face cache that is models--owner--name/snapshots/revision.
std::string model_name(const std::filesystem::path& folder) {
    std::error_code ignored;
    const std::filesystem::path path = canonical(folder, ignored);
    if (path.parent_path().filename() != "snapshots") return path.filename();
    const std::string repository = path.parent_path().parent_path().filename();
    const size_t separator = repository.rfind("--");
    return separator == std::string::npos ? repository : repository.substr(separator + 2);
}

}  // namespace
}  // namespace spillway::importer

void spillway::import_safetensors(const std::filesystem::path& folder,
                                  const std::filesystem::path& gguf,
                                  const std::function<bool(uint64_t, uint64_t)>& on_progress) {
    constexpr uint32_t mostly_q8_0 = 7;
    gguf::Writer writer;
    writer.set("general.name", importer::model_name(folder));
    writer.set("general.file_type", mostly_q8_0);
    writer.set("general.quantization_version", 2U);

    const auto config = importer::Json::read(folder / "config.json");
    const importer::LlamaShape shape = importer::add_llama_config(config, writer);
    importer::WeightConverter weights(folder, writer, on_progress);
    weights.add_all(shape);
    importer::add_tokenizer(folder, config, shape.vocabulary, writer);
    writer.write(gguf);
}

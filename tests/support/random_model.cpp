#include "support/random_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "gguf/encode.h"
#include "quant/dequantize.h"
#include "spillway/error.h"

namespace spillway::testing {
namespace {

constexpr int first_word = 304;
constexpr const char* chatml =
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

/// Every word is an earlier piece plus a letter, so a reply tokenizes back into the same ids.
void add_vocabulary(gguf::Writer& writer, size_t size) {
    constexpr int32_t normal = 1;
    constexpr int32_t unknown = 2;
    constexpr int32_t control = 3;
    constexpr int32_t byte = 6;
    constexpr std::string_view consonants = "bdfghjklmnprstvz";
    constexpr std::string_view vowels = "aeiou";
    constexpr std::string_view hex = "0123456789ABCDEF";

    std::vector<std::string> pieces{"<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"};
    std::vector<int32_t> types{unknown, control, control, control, control};
    for (const char high : hex) {
        for (const char low : hex) pieces.push_back(std::string("<0x") + high + low + ">");
    }
    types.resize(pieces.size(), byte);
    pieces.emplace_back("▁");
    for (char letter = 'a'; letter <= 'z'; ++letter) pieces.emplace_back(1, letter);
    size_t stem = pieces.size();
    for (const char letter : consonants) pieces.push_back(std::string("▁") + letter);
    for (; pieces.size() < size; ++stem) {
        const bool after_vowel = vowels.find(pieces[stem].back()) != std::string_view::npos;
        for (const char letter : after_vowel ? consonants : vowels) {
            pieces.push_back(pieces[stem] + letter);
        }
    }
    pieces.resize(size);
    types.resize(size, normal);
    std::vector<float> scores(size);
    std::iota(scores.rbegin(), scores.rend(), -static_cast<float>(size));

    writer.set("tokenizer.ggml.model", "llama");
    writer.set("tokenizer.ggml.tokens", pieces);
    writer.set("tokenizer.ggml.token_type", types);
    writer.set("tokenizer.ggml.scores", scores);
    writer.set("tokenizer.ggml.unknown_token_id", 0U);
    writer.set("tokenizer.ggml.bos_token_id", 1U);
    writer.set("tokenizer.ggml.eos_token_id", 2U);
    writer.set("tokenizer.ggml.add_bos_token", true);
    writer.set("tokenizer.chat_template", chatml);
}

/// Uniform, with the given mean and standard deviation.
std::vector<float> random_floats(std::mt19937& random, size_t count, float mean, float spread) {
    std::vector<float> values(count);
    for (float& value : values) {
        value = mean + spread * std::sqrt(3.0F) * (static_cast<float>(random()) * 0x1p-31F - 1);
    }
    return values;
}

/// Fills a block with random quants, then sets its f16 units for a mean near 0 and this spread.
void randomize_block(std::mt19937& random, quant::WeightType type, std::span<uint8_t> block,
                     float spread) {
    std::ranges::generate(block, [&] { return static_cast<uint8_t>(random()); });
    const auto is = [type]<class... Format>(Format...) { return ((type == Format::type) || ...); };
    if (is(quant::MXFP4())) {
        constexpr float spread_of_levels = 5.85F;
        block[0] = 128 + std::lround(std::log2(spread / spread_of_levels));
        return;
    }
    const bool has_min =
        is(quant::Q4_1(), quant::Q5_1(), quant::Q2_K(), quant::Q4_K(), quant::Q5_K());
    const size_t unit_bytes = has_min ? 4 : 2;
    const bool units_last = is(quant::Q2_K(), quant::Q3_K(), quant::Q6_K());
    const std::span<uint8_t> units = units_last ? block.last(unit_bytes) : block.first(unit_bytes);
    std::vector<float> weights(quant::format_info(type).value().block_weights);
    const auto set_units = [&](float scale, float min) {
        const auto halves = gguf::encode_weights(quant::F16::type, std::array{scale, min});
        if (is(quant::IQ1_M())) {
            for (int i = 0; i < 4; ++i)
                block[49 + 2 * i] = (block[49 + 2 * i] & 15) | halves[i / 2] >> (4 * (i % 2)) << 4;
        } else {
            std::copy_n(halves.begin(), unit_bytes, units.begin());
        }
        quant::dequantize(type, block.data(), weights);
        return std::accumulate(weights.begin(), weights.end(), 0.0F);
    };
    const float sum_per_min = has_min ? set_units(0, 1) : 0;
    const float min = sum_per_min != 0 ? -set_units(1, 0) / sum_per_min : 0;
    set_units(1, min);
    const float squares = std::inner_product(weights.begin(), weights.end(), weights.begin(), 1.0F);
    const float sign = random() % 2 == 0 ? 1 : -1;
    const float scale = sign * spread / std::sqrt(squares / static_cast<float>(weights.size()));
    set_units(scale, scale * min);
}

std::vector<uint8_t> random_weights(std::mt19937& random, quant::WeightType type, size_t count,
                                    float spread) {
    const quant::FormatInfo format = quant::format_info(type).value();
    if (type == quant::BF16::type) {
        std::vector<uint8_t> top_halves;
        for (const float value : random_floats(random, count, 0, spread)) {
            const auto bytes = std::bit_cast<std::array<uint8_t, 4>>(value);
            top_halves.insert(top_halves.end(), {bytes[2], bytes[3]});
        }
        return top_halves;
    }
    if (format.block_weights == 1) {
        return gguf::encode_weights(type, random_floats(random, count, 0, spread));
    }
    std::vector<uint8_t> bytes(format.bytes(count));
    for (size_t at = 0; at < bytes.size(); at += format.block_bytes) {
        randomize_block(random, type, std::span(bytes).subspan(at, format.block_bytes), spread);
    }
    return bytes;
}

void add_tensors(gguf::Writer& writer, const RandomModelOptions& options) {
    std::mt19937 seeds(options.seed);
    // A product's outputs have `gain` times the spread of its inputs; quiet rows have far less.
    const auto add_matrix = [&](const std::string& name, size_t columns, size_t rows, float gain,
                                size_t quiet_rows = 0) {
        const std::vector shape{static_cast<int64_t>(columns), static_cast<int64_t>(rows)};
        const quant::WeightType type = options.type;
        writer.add_tensor(name + ".weight", type, shape, [=, seed = seeds()] {
            std::mt19937 random(seed);
            const float spread = gain / std::sqrt(static_cast<float>(columns));
            auto bytes = random_weights(random, type, columns * quiet_rows, spread / 20);
            const auto rest = random_weights(random, type, columns * (rows - quiet_rows), spread);
            bytes.insert(bytes.end(), rest.begin(), rest.end());
            return bytes;
        });
    };
    const int width = options.width;
    const auto add_norm = [&](const std::string& name) {
        writer.add_tensor(name + ".weight", quant::F32::type, {width}, [=, seed = seeds()] {
            std::mt19937 random(seed);
            return gguf::encode_weights(quant::F32::type, random_floats(random, width, 1, 0.2F));
        });
    };

    const int query_width = options.heads * options.head_size;
    const int kv_width = options.kv_heads * options.head_size;
    const auto add_output = [&](const std::string& name) {
        add_matrix(name, width, options.vocabulary, 4, first_word);
    };
    if (options.tied_output) {
        add_output("token_embd");
    } else {
        add_matrix("token_embd", width, options.vocabulary, std::sqrt(static_cast<float>(width)));
    }
    for (int layer = 0; layer < options.layers; ++layer) {
        const std::string prefix = "blk." + std::to_string(layer) + ".";
        add_norm(prefix + "attn_norm");
        add_matrix(prefix + "attn_q", width, query_width, 2);
        add_matrix(prefix + "attn_k", width, kv_width, 1);
        add_matrix(prefix + "attn_v", width, kv_width, 1);
        add_matrix(prefix + "attn_output", query_width, width, 1);
        add_norm(prefix + "ffn_norm");
        add_matrix(prefix + "ffn_gate", width, options.ffn, 1);
        add_matrix(prefix + "ffn_up", width, options.ffn, 1);
        add_matrix(prefix + "ffn_down", options.ffn, width, 1);
    }
    add_norm("output_norm");
    if (!options.tied_output) add_output("output");
}

}  // namespace

gguf::Writer random_model(const RandomModelOptions& options) {
    if (options.vocabulary < 320) throw Error("A random model needs at least 320 tokens.");
    gguf::Writer writer;
    writer.set("general.architecture", "llama");
    writer.set("general.name", options.name);
    const auto set_count = [&](const std::string& key, int count) {
        writer.set("llama." + key, static_cast<uint32_t>(count));
    };
    set_count("block_count", options.layers);
    set_count("context_length", options.context);
    set_count("embedding_length", options.width);
    set_count("feed_forward_length", options.ffn);
    set_count("attention.head_count", options.heads);
    set_count("attention.head_count_kv", options.kv_heads);
    set_count("attention.key_length", options.head_size);
    set_count("attention.value_length", options.head_size);
    set_count("rope.dimension_count", options.head_size);
    writer.set("llama.rope.freq_base", 10000.0F);
    writer.set("llama.attention.layer_norm_rms_epsilon", 1e-5F);
    add_vocabulary(writer, options.vocabulary);
    add_tensors(writer, options);
    return writer;
}

void write_random_model(const std::filesystem::path& path, const RandomModelOptions& options) {
    random_model(options).write(path);
}

}  // namespace spillway::testing

#include "support/random_model.h"

#include <cmath>
#include <numeric>

#include "spillway/error.h"
#include "support/random_tensors.h"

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

std::vector<quant::WeightType> matrix_types(const RandomModelOptions& options) {
    if (!options.mixes_types) return {options.type};
    std::vector<quant::WeightType> types;
    quant::Formats::for_each([&]<class Format>(Format) { types.push_back(Format::type); });
    return types;
}

class ModelMaker {
public:
    ModelMaker(gguf::Writer& writer, const RandomModelOptions& options)
        : writer_(writer),
          options_(options),
          tensors_(writer, matrix_types(options), options.seed) {}

    void add_settings() {
        set_count("block_count", options_.layers);
        set_count("context_length", options_.context);
        set_count("embedding_length", width_);
        set_count("feed_forward_length", options_.ffn);
        set_count("attention.head_count", options_.heads);
        set_count("attention.head_count_kv", options_.kv_heads);
        set_head_size("", head_size(false));
        set("rope.freq_base", 10000.0F);
        set("attention.layer_norm_rms_epsilon", 1e-5F);
        if (options_.experts > 0) {
            set_count("expert_count", options_.experts);
            set_count("expert_used_count", options_.used_experts);
            if (!is("llama")) set_count("expert_feed_forward_length", options_.ffn);
        }
        if (is_gemma()) {
            set_count("attention.sliding_window", options_.window);
            set("rope.freq_base_swa", 300.0F);
            set("final_logit_softcapping", 8.0F);
        }
        if (is("gpt-oss")) set_count("attention.sliding_window", options_.window);
        if (is("qwen35moe")) set_count("expert_shared_feed_forward_length", 2 * options_.ffn);
        if (is("gemma3")) set_count("attention.sliding_window_pattern", period);
        if (is("gemma4")) add_gemma4_settings();
        if (is_qwen35()) add_qwen35_settings();
    }

    void add_tensors() {
        const int vocabulary = options_.vocabulary;
        const float unit_gain = std::sqrt(static_cast<float>(width_));
        if (options_.tied_output) {
            tensors_.matrix("token_embd", width_, vocabulary, 4, first_word);
        } else {
            tensors_.matrix("token_embd", width_, vocabulary, is_gemma() ? 1 : unit_gain);
        }
        for (int layer = 0; layer < options_.layers; ++layer) add_layer(layer);
        tensors_.norm("output_norm", width_);
        if (!options_.tied_output) tensors_.matrix("output", width_, vocabulary, 4, first_word);
        if (is("gemma4")) tensors_.floats("rope_freqs.weight", {head_size(false) / 2}, 3, 1);
        if (const int inputs = options_.layer_input_width * options_.layers; inputs > 0) {
            tensors_.matrix("per_layer_token_embd", inputs, vocabulary, 2);
            tensors_.matrix("per_layer_model_proj", width_, inputs);
            tensors_.norm("per_layer_proj_norm", options_.layer_input_width);
        }
    }

private:
    /// In a model with two kinds of layers, the last of each so many has full attention.
    static constexpr int period = 2;
    static constexpr int delta_heads = 4;
    static constexpr int delta_key_heads = 2;

    [[nodiscard]] bool is(std::string_view name) const { return options_.architecture == name; }
    [[nodiscard]] bool is_qwen35() const { return is("qwen35") || is("qwen35moe"); }
    [[nodiscard]] bool is_gemma() const { return is("gemma3") || is("gemma4"); }
    static bool is_local(int layer) { return (layer + 1) % period != 0; }
    [[nodiscard]] int head_size(bool local) const {
        return is("gemma4") && !local ? 2 * options_.head_size : options_.head_size;
    }
    [[nodiscard]] int kv_heads(bool local) const {
        return is("gemma4") && !local ? 1 : options_.kv_heads;
    }
    [[nodiscard]] bool shares_cache(int layer) const {
        return layer >= options_.layers - options_.shared_layers;
    }
    [[nodiscard]] int hidden(int layer) const {
        return shares_cache(layer) ? 2 * options_.ffn : options_.ffn;
    }

    template <class Value>
    void set(const std::string& key, const Value& value) {
        writer_.set(options_.architecture + "." + key, value);
    }
    void set_count(const std::string& key, int count) { set(key, static_cast<uint32_t>(count)); }
    void set_head_size(const std::string& suffix, int size) {
        for (const char* key :
             {"attention.key_length", "attention.value_length", "rope.dimension_count"})
            set_count(key + suffix, size);
    }

    void add_gemma4_settings() {
        std::vector<bool> pattern;
        std::vector<int32_t> heads;
        std::vector<int32_t> widths;
        for (int layer = 0; layer < options_.layers; ++layer) {
            pattern.push_back(is_local(layer));
            heads.push_back(kv_heads(is_local(layer)));
            widths.push_back(hidden(layer));
        }
        set("attention.sliding_window_pattern", pattern);
        set("attention.head_count_kv", heads);
        set("feed_forward_length", widths);
        set_head_size("_swa", head_size(true));
        set_count("attention.shared_kv_layers", options_.shared_layers);
        set_count("embedding_length_per_layer_input", options_.layer_input_width);
    }

    void add_qwen35_settings() {
        const int pairs = options_.head_size / 4;
        set_count("rope.dimension_count", 2 * pairs);
        set("rope.dimension_sections", std::vector{(pairs + 2) / 3, (pairs + 1) / 3, pairs / 3, 0});
        set_count("full_attention_interval", period);
        set_count("ssm.conv_kernel", 4);
        set_count("ssm.state_size", options_.head_size);
        set_count("ssm.group_count", delta_key_heads);
        set_count("ssm.time_step_rank", delta_heads);
        set_count("ssm.inner_size", delta_heads * options_.head_size);
    }

    void add_layer(int layer) {
        const std::string block = "blk." + std::to_string(layer) + ".";
        tensors_.norm(block + "attn_norm", width_);
        is_qwen35() && is_local(layer) ? add_delta_net(block) : add_attention(block, layer);
        tensors_.norm(block + (is_qwen35() || is("gpt-oss") ? "post_attention_norm" : "ffn_norm"),
                      width_);
        if (options_.experts > 0) return add_experts(block);
        if (!is("phi3")) tensors_.matrix(block + "ffn_gate", width_, hidden(layer));
        tensors_.matrix(block + "ffn_up", width_, is("phi3") ? 2 * hidden(layer) : hidden(layer));
        tensors_.matrix(block + "ffn_down", hidden(layer), width_);
        if (is_gemma()) {
            tensors_.norm(block + "post_attention_norm", width_, 0.5F);
            tensors_.norm(block + "post_ffw_norm", width_, 0.5F);
        }
        if (is("gemma4")) tensors_.norm(block + "layer_output_scale", 1, 0.8F);
        if (options_.layer_input_width > 0) {
            tensors_.matrix(block + "inp_gate", width_, options_.layer_input_width);
            tensors_.matrix(block + "proj", options_.layer_input_width, width_);
            tensors_.norm(block + "post_norm", width_, 0.5F);
        }
    }

    void add_experts(const std::string& block) {
        const float score_spread = 3 / std::sqrt(static_cast<float>(width_));
        tensors_.floats(block + "ffn_gate_inp.weight", {width_, options_.experts}, 0, score_spread);
        if (options_.fused_experts) {
            tensors_.experts(block + "ffn_gate_up_exps", width_, 2 * options_.ffn,
                             options_.experts);
        } else {
            tensors_.experts(block + "ffn_gate_exps", width_, options_.ffn, options_.experts);
            tensors_.experts(block + "ffn_up_exps", width_, options_.ffn, options_.experts);
        }
        tensors_.experts(block + "ffn_down_exps", options_.ffn, width_, options_.experts);
        if (is("qwen35moe")) {
            tensors_.floats(block + "ffn_gate_inp_shexp.weight", {width_}, 0, score_spread / 3);
            tensors_.matrix(block + "ffn_gate_shexp", width_, 2 * options_.ffn);
            tensors_.matrix(block + "ffn_up_shexp", width_, 2 * options_.ffn);
            tensors_.matrix(block + "ffn_down_shexp", 2 * options_.ffn, width_);
        } else if (is("gpt-oss")) {
            // Wide enough for some sums to reach the limit of 7.
            tensors_.floats(block + "ffn_gate_inp.bias", {options_.experts}, 0, 1);
            tensors_.floats(block + "ffn_gate_exps.bias", {options_.ffn, options_.experts}, -2, 5);
            tensors_.floats(block + "ffn_up_exps.bias", {options_.ffn, options_.experts}, 0, 4);
            tensors_.floats(block + "ffn_down_exps.bias", {width_, options_.experts}, 0, 2);
        }
    }

    void add_attention(const std::string& block, int layer) {
        const int size = head_size(is_local(layer));
        const int query_width = options_.heads * size;
        const int kv_width = kv_heads(is_local(layer)) * size;
        if (is("phi3")) {
            tensors_.matrix(block + "attn_qkv", width_, query_width + 2 * kv_width);
        } else {
            tensors_.matrix(block + "attn_q", width_, is_qwen35() ? 2 * query_width : query_width,
                            2);
            tensors_.matrix(block + "attn_k", width_, kv_width);
            const bool keys_are_values =
                is("gemma4") && !is_local(layer) && options_.shared_layers == 0;
            if (!keys_are_values) tensors_.matrix(block + "attn_v", width_, kv_width);
        }
        tensors_.matrix(block + "attn_output", query_width, width_);
        if (is("gpt-oss")) {
            tensors_.floats(block + "attn_output.bias", {width_}, 0, 0.5F);
            tensors_.floats(block + "attn_sinks.weight", {options_.heads}, 3, 2);
        }
        if (is("qwen2") || is("gpt-oss")) {
            tensors_.floats(block + "attn_q.bias", {query_width}, 0, 0.5F);
            tensors_.floats(block + "attn_k.bias", {kv_width}, 0, 0.5F);
            tensors_.floats(block + "attn_v.bias", {kv_width}, 0, 0.5F);
        } else if (!is("llama") && !is("phi3")) {
            tensors_.norm(block + "attn_q_norm", size,
                          is("gemma4") ? 2 / std::sqrt(static_cast<float>(size)) : 2);
            tensors_.norm(block + "attn_k_norm", size);
        }
    }

    void add_delta_net(const std::string& block) {
        const int mixed = delta_heads * options_.head_size;
        const int channels = mixed + 2 * delta_key_heads * options_.head_size;
        tensors_.matrix(block + "attn_qkv", width_, channels);
        tensors_.matrix(block + "attn_gate", width_, mixed);
        tensors_.matrix(block + "ssm_beta", width_, delta_heads);
        tensors_.matrix(block + "ssm_alpha", width_, delta_heads);
        tensors_.floats(block + "ssm_conv1d.weight", {4, channels}, 0, 0.5F);
        tensors_.floats(block + "ssm_dt.bias", {delta_heads}, -1, 0.5F);
        tensors_.floats(block + "ssm_a", {delta_heads}, -0.1F, 0.05F);
        tensors_.norm(block + "ssm_norm", options_.head_size);
        tensors_.matrix(block + "ssm_out", mixed, width_);
    }

    gguf::Writer& writer_;
    const RandomModelOptions& options_;
    RandomTensors tensors_;
    int width_ = options_.width;
};

}  // namespace

gguf::Writer random_model(const RandomModelOptions& options) {
    if (options.vocabulary < 320) throw Error("A random model needs at least 320 tokens.");
    gguf::Writer writer;
    writer.set("general.architecture", options.architecture);
    writer.set("general.name", options.name);
    add_vocabulary(writer, options.vocabulary);
    ModelMaker maker(writer, options);
    maker.add_settings();
    maker.add_tensors();
    return writer;
}

void write_random_model(const std::filesystem::path& path, const RandomModelOptions& options) {
    random_model(options).write(path);
}

}  // namespace spillway::testing

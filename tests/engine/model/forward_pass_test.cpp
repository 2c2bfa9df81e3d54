// The forward pass of a Llama, against its plain definition.
#include "logits_fixture.h"
#include "plain_llama.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

/// The CPU rounds activations to 8 bits for quantised weights; all else is F16 or better.
double tolerance(DeviceChoice device, quant::WeightType type) {
    return device == DeviceChoice::Cpu && quant::is_quantized_type(type) ? 4e-2 : 5e-3;
}

gguf::Writer::TensorData float_data(const Floats& values) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
    return [data = std::vector(bytes, bytes + values.size() * sizeof(float))] { return data; };
}

}  // namespace

class ForwardPassTest : public LogitsFixture {
    Q_OBJECT

    /// Of a prompt and then single tokens, against the definition.
    double error_for(const gguf::Writer& model, DeviceChoice device, KvType kv_type = KvType::F16) {
        model.write(path_);
        Session session({.model = path_, .device = device, .kv_type = kv_type});
        session.load();
        const std::vector<Token> tokens = some_tokens(72);
        Floats logits;
        for (size_t at = 0; const int count : {68, 1, 1, 2}) {
            session.context().extend(std::span(tokens).subspan(at, count));
            append_logits(session.context(), count, logits);
            at += count;
        }
        return relative_error(logits, plain_llama_logits(path_, tokens));
    }

private Q_SLOTS:
    void every_weight_format_gives_the_defined_logits_data() { add_device_rows(); }
    void every_weight_format_gives_the_defined_logits() {
        SPILLWAY_FETCH_DEVICE();
        quant::Formats::for_each([&]<class Format>(Format) {
            SPILLWAY_VERIFY_BELOW(
                error_for(random_model({.layers = 1, .ffn = 256, .type = Format::type}), device),
                tolerance(device, Format::type));
        });
    }

    void all_formats_mix_in_one_file_resident_and_streamed_data() { add_device_rows(); }
    void all_formats_mix_in_one_file_resident_and_streamed() {
        SPILLWAY_FETCH_DEVICE();
        random_model({.ffn = 256, .mixes_types = true}).write(path_);
        const std::vector<Token> tokens = some_tokens(12);
        const auto logits = [&](int resident) {
            Session session({.model = path_,
                             .device = device,
                             .resident_layers = resident,
                             .cpu_assist = false});
            session.load();
            return logits_of(session.context(), tokens, {9, 1});
        };
        const Floats resident = logits(4);
        QVERIFY(bit_identical(logits(0), resident));
        SPILLWAY_VERIFY_BELOW(relative_error(resident, plain_llama_logits(path_, tokens)),
                              tolerance(device, quant::Q4_K::type));
    }

    void tied_output_and_any_head_size_work_data() { add_device_rows(); }
    void tied_output_and_any_head_size_work() {
        SPILLWAY_FETCH_DEVICE();
        for (const int head_size : {6, 80, 100, 256}) {
            RandomModelOptions options = small_;
            options.heads = 3;
            options.kv_heads = head_size == 80 ? 3 : 1;
            options.head_size = head_size;
            options.tied_output = true;
            SPILLWAY_VERIFY_BELOW(error_for(random_model(options), device),
                                  tolerance(device, options.type));
        }
    }

    /// Hidden values pass 100,000 with the first gain, and normalised inputs with the second.
    void activations_may_exceed_the_range_of_f16_data() { add_device_rows(); }
    void activations_may_exceed_the_range_of_f16() {
        SPILLWAY_FETCH_DEVICE();
        for (const float gain : {500.0F, 1e5F}) {
            for (const quant::WeightType type : {quant::F32::type, quant::Q4_K::type}) {
                SPILLWAY_VERIFY_BELOW(
                    error_for(random_model({.layers = 2, .type = type, .ffn_gain = gain}), device),
                    tolerance(device, type));
            }
        }
    }

    void a_q8_0_cache_stays_within_its_rounding_data() { add_device_rows(); }
    void a_q8_0_cache_stays_within_its_rounding() {
        SPILLWAY_FETCH_DEVICE();
        for (const int head_size : {6, 80, 128}) {
            RandomModelOptions options = small_;
            options.head_size = head_size;
            const double error = error_for(random_model(options), device, KvType::Q8_0);
            SPILLWAY_VERIFY_BELOW(error, 3e-2);  // Keys and values are each rounded to 1 in 254.
            QVERIFY(error > error_for(random_model(options), device));
        }
    }

    void rotary_settings_are_applied_data() { add_device_rows(); }
    void rotary_settings_are_applied() {
        SPILLWAY_FETCH_DEVICE();
        gguf::Writer scaled = random_model(small_);
        scaled.set("llama.rope.scaling.type", "linear");
        scaled.set("llama.rope.scaling.factor", 4.0F);
        scaled.set("llama.rope.freq_base", 500.0F);
        scaled.set("llama.rope.dimension_count", uint32_t{12});
        gguf::Writer divided = random_model(small_);
        divided.add_tensor("rope_freqs.weight", quant::F32::type, {8},
                           float_data({1, 2, 3, 5, 8, 8, 8, 8}));
        for (const gguf::Writer& model : {scaled, divided}) {
            SPILLWAY_VERIFY_BELOW(error_for(model, device), tolerance(device, small_.type));
        }
    }

    void each_node_of_a_tree_sees_only_its_own_path_data() { add_device_rows(); }
    void each_node_of_a_tree_sees_only_its_own_path() {
        SPILLWAY_FETCH_DEVICE();
        random_model(small_).write(path_);
        Session session({.model = path_, .device = device});
        session.load();
        std::vector<Node> nodes;
        const std::vector<Token> tokens = some_tokens(60);
        for (int slot = 0; slot < 60; ++slot)
            nodes.push_back(
                {tokens[slot], slot < 10 ? slot - 1 : 8 + slot * 5 % 7 * (slot - 9) / 6});

        Floats logits;  // The tree grows over two passes, as a draft does.
        for (const auto& part : {std::span(nodes).first(25), std::span(nodes).subspan(25)}) {
            session.context().evaluate(part);
            append_logits(session.context(), static_cast<int>(part.size()), logits);
        }
        Floats expected;
        for (int slot = 0; slot < 60; ++slot) {
            std::vector<Token> path;
            for (int at = slot; at >= 0; at = nodes[at].parent)
                path.insert(path.begin(), nodes[at].token);
            const Floats rows = plain_llama_logits(path_, path);
            expected.insert(expected.end(), rows.end() - small_.vocabulary, rows.end());
        }
        SPILLWAY_VERIFY_BELOW(relative_error(logits, expected), tolerance(device, small_.type));
    }

    void a_path_kept_from_a_tree_continues_as_a_text_data() { add_device_rows(); }
    void a_path_kept_from_a_tree_continues_as_a_text() {
        SPILLWAY_FETCH_DEVICE();
        random_model(small_).write(path_);
        const std::vector<Token> text = some_tokens(91);
        const Floats rows = plain_llama_logits(path_, text);
        const Floats expected(rows.end() - small_.vocabulary, rows.end());
        // After a trunk of ten, each token of the text comes behind a wrong sibling.
        std::vector<Node> nodes;
        for (int i = 0; i < 90; ++i) {
            const int parent = static_cast<int>(nodes.size()) - 1;
            if (i >= 10) nodes.push_back({(text[i] + 1) % 512, parent});
            nodes.push_back({text[i], parent});
        }
        for (const KvType kv_type : {KvType::F16, KvType::Q8_0}) {
            Session session({.model = path_, .device = device, .kv_type = kv_type});
            session.load();
            session.context().evaluate(nodes);
            session.context().retain(text);
            QCOMPARE(session.context().size(), 90);
            session.context().extend(std::span(text).last(1));
            Floats logits;
            append_logits(session.context(), 1, logits);
            SPILLWAY_VERIFY_BELOW(relative_error(logits, expected),
                                  kv_type == KvType::F16 ? tolerance(device, small_.type) : 3e-2);
        }
    }
};

QTEST_GUILESS_MAIN(ForwardPassTest)
#include "forward_pass_test.moc"

// Each architecture, against recorded logits and against itself.
#include "logits_fixture.h"
#include "support/recorded_logits.h"
#include "support/sample_layouts.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

/// The lines of what tests/tools/architecture_oracle.py recorded, by their first word.
std::map<std::string, Floats> oracle_logits() {
    return recorded_logits(QFINDTESTDATA("oracle_logits.txt").toStdString());
}

}  // namespace

class ArchitecturesTest : public LogitsFixture {
    Q_OBJECT

    /// The models whose logits are not those recorded under their names, with their errors.
    QString differing_from_record(const Samples& models, DeviceChoice device) {
        constexpr size_t stride = 509;
        const std::map<std::string, Floats> recorded = oracle_logits();
        const std::vector<Token> tokens(recorded.at("tokens").begin(), recorded.at("tokens").end());
        std::string differing;
        for (const auto& [name, model] : models) {
            model.write(path_);
            Session session({.model = path_, .device = device, .context_tokens = 2048});
            session.load();
            const Floats logits = logits_of(session.context(), tokens, {70, 1, 1, 1, 9});
            Floats sampled;
            for (size_t i = 0; i < logits.size(); i += stride) sampled.push_back(logits[i]);
            const double error = relative_error(sampled, recorded.at(name));
            if (error > 1e-2) differing += name + ": " + std::to_string(error) + " ";
        }
        return QString::fromStdString(differing);
    }

    const Samples samples_ = sample_architectures();

private Q_SLOTS:
    void gemma_and_experts_with_activations_beyond_f16_agree_with_the_cpu() {
        SPILLWAY_REQUIRE_GPU();
        for (RandomModelOptions options : {RandomModelOptions{.architecture = "gemma3"},
                                           {.architecture = "gemma4", .layer_input_width = 32},
                                           {.experts = 2}}) {
            options.type = quant::F16::type;
            options.ffn_gain = 500;
            random_model(options).write(path_);
            const auto logits = [&](DeviceChoice device) {
                Session session({.model = path_, .device = device});
                session.load();
                return logits_of(session.context(), some_tokens(85), {70, 9, 3, 1});
            };
            SPILLWAY_VERIFY_BELOW(
                relative_error(logits(DeviceChoice::Cuda), logits(DeviceChoice::Cpu)), 5e-3);
        }
    }

    void every_architecture_gives_the_logits_of_llama_cpp_data() { add_device_rows(); }
    void every_architecture_gives_the_logits_of_llama_cpp() {
        SPILLWAY_FETCH_DEVICE();
        QCOMPARE(oracle_logits().size(), samples_.size() + 1);
        QCOMPARE(differing_from_record(samples_, device), "");
    }

    void ollamas_files_give_the_logits_of_the_same_weights_from_llama_cpp() {
        QCOMPARE(differing_from_record(ollama_samples(samples_), DeviceChoice::Cpu), "");
    }

    void every_architecture_streams_quantised_weights_to_the_same_bits_data() { add_device_rows(); }
    void every_architecture_streams_quantised_weights_to_the_same_bits() {
        SPILLWAY_FETCH_DEVICE();
        // Every token takes all three experts, so that rounding changes no choice.
        const auto mixture = [](const char* name, int expert_width = 0) {
            return RandomModelOptions{.ffn = 256,
                                      .architecture = name,
                                      .experts = 3,
                                      .used_experts = 3,
                                      .expert_width = expert_width};
        };
        for (const RandomModelOptions& options :
             {{.architecture = "phi3"},
              {.architecture = "qwen35"},
              {.architecture = "nemotron_h"},
              {.architecture = "gemma4", .shared_layers = 2, .layer_input_width = 32},
              mixture("gemma4"),
              mixture("deepseek2"),
              mixture("nemotron_h_moe", 64),
              mixture("lfm2moe"),
              mixture("qwen4exp")}) {
            random_model(options).write(path_);
            const auto logits = [&](DeviceChoice choice, int resident) {
                Session session({.model = path_,
                                 .device = choice,
                                 .resident_layers = resident,
                                 .cpu_assist = false});
                session.load();
                return logits_of(session.context(), some_tokens(30), {26, 1});
            };
            const Floats resident = logits(device, 4);
            QVERIFY2(bit_identical(logits(device, 1), resident), options.architecture.c_str());
            QVERIFY2(relative_error(resident, logits(DeviceChoice::Cpu, 4)) < 1e-2,
                     options.architecture.c_str());
        }
    }

    void on_the_cpu_recurrent_layers_and_indexers_give_the_same_bits_in_any_batches() {
        for (const char* name : {"nemotron_h", "lfm2moe", "qwen4exp"}) {
            samples_.at(name).write(path_);
            const auto logits = [&](const std::vector<size_t>& passes) {
                Session session({.model = path_, .device = DeviceChoice::Cpu});
                session.load();
                return logits_of(session.context(), some_tokens(300), passes);
            };
            QVERIFY2(bit_identical(logits({300}), logits({2, 1, 1, 131, 3})), name);
        }
    }

    void the_recorded_text_is_long_enough_for_the_indexer_to_matter() {
        Samples dense{{"qwen4exp", samples_.at("qwen4exp")}};
        dense.at("qwen4exp").set("qwen4exp.attention.indexer.top_k", 2048);
        QVERIFY(differing_from_record(dense, DeviceChoice::Cpu) != "");
    }
};

QTEST_GUILESS_MAIN(ArchitecturesTest)
#include "architectures_test.moc"

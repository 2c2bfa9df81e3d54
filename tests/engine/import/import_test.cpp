#include "spillway/import.h"

#include <QTemporaryDir>
#include <QTest>

#include "gguf/gguf_file.h"
#include "quant/dequantize.h"
#include "spillway/tools.h"
#include "support/compare.h"
#include "support/file_bytes.h"
#include "support/llama_folder.h"
#include "support/mutation.h"

namespace {

using namespace spillway;
using namespace spillway::testing;
using namespace std::string_literals;
namespace fs = std::filesystem;

std::vector<float> weights_of(const gguf::File& file, const std::string& name) {
    const gguf::Tensor& tensor = *file.find_tensor(name + ".weight");
    std::vector<float> weights(tensor.shape[0] * (tensor.shape.size() > 1 ? tensor.shape[1] : 1));
    const std::string bytes = read_bytes(file.shards()[0].path);
    quant::dequantize(tensor.type, reinterpret_cast<const uint8_t*>(&bytes[tensor.offset]),
                      weights);
    return weights;
}

/// Which rows of the source a matrix has, in order.
std::string row_numbers(const gguf::File& file, const std::string& name) {
    const std::vector<float> weights = weights_of(file, name);
    std::string numbers;
    for (size_t at = 31; at < weights.size(); at += 32)
        numbers += std::to_string(std::lround(weights[at]));
    return numbers;
}

}  // namespace

class ImportTest : public QObject {
    Q_OBJECT

    QTemporaryDir scratch_;
    fs::path source_ = scratch_.filePath("Tiny Llama").toStdString();
    fs::path output_ = scratch_.filePath("out.gguf").toStdString();

    /// The message of its failure, if any.
    std::string run_import(const Folder& folder,
                           const std::function<bool(uint64_t, uint64_t)>& on_progress = {}) {
        fs::remove_all(source_);
        fs::remove(output_);
        fs::create_directory(source_);
        for (const auto& [name, bytes] : folder) write_bytes(source_ / name, bytes);
        return error_message([&] { import_safetensors(source_ / "", output_, on_progress); });
    }

    std::string import_with(const std::string& file, std::string_view from, std::string_view to) {
        Folder folder = llama_folder();
        folder[file] = replaced(folder[file], from, to);
        return run_import(folder);
    }

    [[nodiscard]] bool left_nothing() const {
        return std::distance(fs::directory_iterator(output_.parent_path()), {}) == 1;
    }

private slots:
    void weights_are_quantized_and_rotated_rows_paired() {
        QCOMPARE(run_import(llama_folder()), ""s);
        const gguf::File file(output_);
        QCOMPARE(file.metadata().string("general.name"), "Tiny Llama");
        QCOMPARE(file.metadata().integer("llama.attention.key_length"), 4);
        QCOMPARE(row_numbers(file, "token_embd"), "12345678"s);
        QCOMPARE(row_numbers(file, "blk.0.attn_q"), "13245768"s);
        QCOMPARE(row_numbers(file, "blk.0.attn_k"), "1324"s);
        QCOMPARE(row_numbers(file, "blk.0.attn_v"), "1234"s);
        QVERIFY(file.find_tensor("blk.0.ffn_up.weight")->type == quant::Q8_0::type);
        QVERIFY(file.find_tensor("blk.0.attn_output.weight")->type == quant::F32::type);
        QVERIFY(file.find_tensor("output.weight") == nullptr);
    }

    void the_tokenizer_and_the_template_carry_over() {
        QCOMPARE(run_import(llama_folder()), ""s);
        QCOMPARE(tokenize(output_, "ab a", true), (std::vector<Token>{0, 3, 5}));
        QCOMPARE(render_chat_template(output_, "", "[]"), "<s>!"s);
    }

    void a_sentence_piece_tokenizer_keeps_its_order_of_merges() {
        Folder folder = llama_folder();
        folder["tokenizer.json"] =
            R"({"normalizer": {"type": "Prepend"}, "model": {"type": "BPE", )"
            R"("byte_fallback": true, "merges": ["a b", "▁ a"], )"
            R"("vocab": {"<s>": 0, "a": 1, "b": 2, "▁": 3, "▁a": 4, "ab": 5, "<0x21>": 6}}})";
        QCOMPARE(run_import(folder), ""s);
        QCOMPARE(tokenize(output_, "ab a!", false), (std::vector<Token>{3, 5, 4, 6}));
    }

    void llama_3_scaling_becomes_rope_freqs() {
        QCOMPARE(
            import_with(
                "config.json", "null",
                R"({"rope_type": "llama3", "factor": 8, )"
                R"("low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 1257})"),
            ""s);
        // The slow pair turns twice in 1,257 tokens: a third of it is kept, 1 / (1/3 + 2/3/8)
        // = 2.4.
        SPILLWAY_VERIFY_BELOW(
            relative_error(weights_of(gguf::File(output_), "rope_freqs"), std::vector{1.0F, 2.4F}),
            1e-3);
    }

    void shards_give_the_same_file() {
        Folder folder = llama_folder();
        QCOMPARE(run_import(folder), ""s);
        const std::string whole = read_bytes(output_);
        const std::vector<Weight> weights = llama_weights();
        folder.erase("model.safetensors");
        folder["model.safetensors.index.json"] =
            R"({"weight_map": {"x": "1.safetensors", "y": "2.safetensors"}})";
        folder["1.safetensors"] = safetensors({weights.begin(), weights.begin() + 5});
        SPILLWAY_VERIFY_MENTIONS(run_import(folder), "2.safetensors does not exist");
        folder["2.safetensors"] = safetensors({weights.begin() + 5, weights.end()});
        QCOMPARE(run_import(folder), ""s);
        QVERIFY(read_bytes(output_) == whole);
        folder["model.safetensors.index.json"] = R"({"weight_map": {"x": "../1.safetensors"}})";
        SPILLWAY_VERIFY_MENTIONS(run_import(folder), "outside the folder");
    }

    void progress_reaches_the_total_and_can_cancel() {
        std::pair<uint64_t, uint64_t> last;
        const auto record = [&](uint64_t done, uint64_t total) {
            last = {done, total};
            return true;
        };
        QCOMPARE(run_import(llama_folder(), record), ""s);
        QCOMPARE(last.first, 2U * 32 * (8 + 3 + 8 + 4 + 4 + 8 + 3 * 32));
        QCOMPARE(last.second, last.first);
        const auto stop_halfway = [](uint64_t done, uint64_t total) { return done < total / 2; };
        SPILLWAY_VERIFY_MENTIONS(run_import(llama_folder(), stop_halfway), "cancelled");
        QVERIFY(left_nothing());
    }

    void a_bad_folder_is_refused_with_the_cause() {
        const std::array<const char*, 4> cases[] = {
            {"config.json", "llama", "gpt2", "model_type is gpt2"},
            {"config.json", "{", "<", "config.json is damaged"},
            {"config.json", "32", "\"32\"", "hidden_size should be a whole number"},
            {"config.json", "32", "64", "embed_tokens.weight does not have the shape"},
            {"config.json", "true", "false", "lacks the tensor lm_head"},
            {"config.json", "null", R"({"type": "dynamic"})", "type is dynamic"},
            {"tokenizer.json", "5}", "8}", "from 0 to 7"},
            {"tokenizer.json", "ByteLevel", "Whitespace", "pre_tokenizer is of a kind"},
            {"tokenizer_config.json", "<s>", "<t>", "bos_token is not in the vocabulary"},
            {"model.safetensors", "BF16", "BOOL", "stored as BOOL"},
            {"model.safetensors", "[0,512]", "[0,511]", "does not match its shape"},
            {"model.safetensors", "\x80\x3f", "\xc0\x7f", "not a number"},
        };
        for (const auto& [file, from, to, words] : cases) {
            SPILLWAY_VERIFY_MENTIONS(import_with(file, from, to), words);
            QVERIFY(left_nothing());
        }
    }

    void wrong_weights_files_are_refused() {
        Folder folder = llama_folder();
        std::string& file = folder["model.safetensors"];
        file.pop_back();
        SPILLWAY_VERIFY_MENTIONS(run_import(folder), "needs " + std::to_string(file.size() + 1));
        file = "version https://git-lfs.github.com/spec/v1\n";
        SPILLWAY_VERIFY_MENTIONS(run_import(folder), "Git LFS pointer");
        std::vector<Weight> weights = llama_weights();
        weights.push_back({"layers.0.self_attn.q_norm", 0, 4});
        file = safetensors(weights);
        SPILLWAY_VERIFY_MENTIONS(run_import(folder), "q_norm.weight, which is no part");
    }

    void a_mutated_folder_imports_whole_or_not_at_all() {
        std::mt19937 random(1);
        for (const auto& [name, bytes] : llama_folder()) {
            const size_t text_end = bytes.rfind('}') + 1;
            for (int i = 0; i < 100; ++i) {
                Folder folder = llama_folder();
                folder[name] = mutated(bytes.substr(0, text_end), random) + bytes.substr(text_end);
                QVERIFY(run_import(folder).empty() ? gguf::File(output_).tensors().size() >= 11
                                                   : left_nothing());
            }
        }
    }
};

QTEST_APPLESS_MAIN(ImportTest)
#include "import_test.moc"

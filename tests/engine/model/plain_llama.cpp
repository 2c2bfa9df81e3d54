#include "plain_llama.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>

#include "gguf/gguf_file.h"
#include "quant/dequantize.h"

namespace spillway::testing {
namespace {

using Vector = std::vector<double>;

class PlainLlama {
public:
    explicit PlainLlama(const std::filesystem::path& path) : file_(path) {
        std::ifstream stream(path, std::ios::binary);
        for (const gguf::Tensor& tensor : file_.tensors()) {
            std::vector<uint8_t> bytes(tensor.bytes);
            stream.seekg(static_cast<std::streamoff>(tensor.offset));
            stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
            std::vector<float>& values = tensors_[tensor.name];
            values.resize(tensor.shape[0] * (tensor.shape.size() > 1 ? tensor.shape[1] : 1));
            quant::dequantize(tensor.type, bytes.data(), values);
        }
    }

    Vector next(Token token) {
        const auto row =
            tensors_["token_embd.weight"].begin() + static_cast<ptrdiff_t>(token) * width_;
        Vector x(row, row + width_);
        for (int layer = 0; layer < setting("block_count", 0); ++layer) {
            const std::string block = "blk." + std::to_string(layer) + ".";
            add(x, times(block + "attn_output", attention(block, norm(block + "attn_norm", x))));
            const Vector normed = norm(block + "ffn_norm", x);
            Vector hidden = times(block + "ffn_gate", normed);
            const Vector up = times(block + "ffn_up", normed);
            for (size_t i = 0; i < up.size(); ++i) hidden[i] *= up[i] / (1 + std::exp(-hidden[i]));
            add(x, times(block + "ffn_down", hidden));
        }
        ++position_;
        return times(tensors_.contains("output.weight") ? "output" : "token_embd",
                     norm("output_norm", x));
    }

private:
    [[nodiscard]] double setting(const std::string& key, double fallback) const {
        return file_.metadata().number("llama." + key).value_or(fallback);
    }

    static void add(Vector& sum, const Vector& term) {
        for (size_t i = 0; i < sum.size(); ++i) sum[i] += term[i];
    }

    Vector times(const std::string& name, const Vector& x) {
        const std::vector<float>& matrix = tensors_.at(name + ".weight");
        Vector y(matrix.size() / x.size());
        for (size_t i = 0; i < y.size(); ++i)
            y[i] = std::inner_product(x.begin(), x.end(), &matrix[i * x.size()], 0.0);
        return y;
    }

    Vector norm(const std::string& name, Vector x) {
        const double mean_square = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / width_;
        const double rms =
            std::sqrt(mean_square + setting("attention.layer_norm_rms_epsilon", 1e-5));
        const std::vector<float>& weight = tensors_.at(name + ".weight");
        for (size_t i = 0; i < x.size(); ++i) x[i] *= weight[i] / rms;
        return x;
    }

    Vector rotate(Vector x) {
        const double dimensions = setting("rope.dimension_count", static_cast<double>(size_));
        for (size_t i = 0; i < x.size(); i += 2) {
            const auto within = static_cast<double>(i % size_);
            if (within >= dimensions) continue;
            double angle = position_ / setting("rope.scaling.factor", 1) /
                           std::pow(setting("rope.freq_base", 10000), within / dimensions);
            if (tensors_.contains("rope_freqs.weight"))
                angle /= tensors_["rope_freqs.weight"][i % size_ / 2];
            const double first = x[i];
            x[i] = first * std::cos(angle) - x[i + 1] * std::sin(angle);
            x[i + 1] = first * std::sin(angle) + x[i + 1] * std::cos(angle);
        }
        return x;
    }

    Vector attention(const std::string& block, const Vector& x) {
        const Vector queries = rotate(times(block + "attn_q", x));
        auto& past = past_[block];
        past.emplace_back(rotate(times(block + "attn_k", x)), times(block + "attn_v", x));
        const size_t group = queries.size() / past.back().first.size();
        Vector out(queries.size());
        for (size_t head = 0; head < queries.size() / size_; ++head) {
            const double* query = &queries[head * size_];
            const size_t shared = head / group * size_;
            double total = 0;
            for (const auto& [keys, values] : past) {
                const double weight =
                    std::exp(std::inner_product(query, query + size_, &keys[shared], 0.0) /
                             std::sqrt(size_));
                total += weight;
                for (size_t i = 0; i < size_; ++i)
                    out[head * size_ + i] += weight * values[shared + i];
            }
            for (size_t i = 0; i < size_; ++i) out[head * size_ + i] /= total;
        }
        return out;
    }

    gguf::File file_;
    int width_ = static_cast<int>(setting("embedding_length", 0));
    size_t size_ = static_cast<size_t>(
        setting("attention.key_length", width_ / setting("attention.head_count", 1)));
    std::map<std::string, std::vector<float>> tensors_;
    std::map<std::string, std::vector<std::pair<Vector, Vector>>> past_;
    int position_ = 0;
};

}  // namespace

std::vector<float> plain_llama_logits(const std::filesystem::path& path,
                                      std::span<const Token> tokens) {
    PlainLlama model(path);
    std::vector<float> logits;
    for (const Token token : tokens) {
        for (const double logit : model.next(token)) logits.push_back(static_cast<float>(logit));
    }
    return logits;
}

}  // namespace spillway::testing

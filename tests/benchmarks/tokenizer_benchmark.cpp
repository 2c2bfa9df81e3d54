// The processor time that each model's tokenizer takes for a pasted mebibyte: of prose, and of the
// slowest of several characters repeated.
#include <cstdio>
#include <ctime>

#include "gguf/gguf_file.h"
#include "support/file_bytes.h"
#include "text/tokenizer.h"

namespace {

double seconds_for(const spillway::text::Tokenizer& tokenizer, const std::string& unit) {
    constexpr size_t mebibyte = 1 << 20;
    std::string text;
    while (text.size() < mebibyte) text += unit;
    text.resize(mebibyte);
    const std::clock_t start = std::clock();
    const auto tokens = tokenizer.encode(text);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::filesystem::path> paths(argv + 1, argv + argc);
    if (paths.size() < 2) throw spillway::Error("Usage: tokenizer_benchmark TEXT_FILE MODEL...");
    const std::string prose = spillway::testing::read_bytes(paths[0]) + "\n";
    for (const auto& model : std::span(paths).subspan(1)) {
        const spillway::text::Tokenizer tokenizer(spillway::gguf::read_metadata(model));
        double slowest = 0;
        for (const char* character : {"a", "A", " ", "\n", "-", "=", "<", "7", "語", "😀", "\xff"}) {
            slowest = std::max(slowest, seconds_for(tokenizer, character));
        }
        std::printf("%-32s prose %.2f s, one character %.2f s\n", model.filename().c_str(),
                    seconds_for(tokenizer, prose), slowest);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

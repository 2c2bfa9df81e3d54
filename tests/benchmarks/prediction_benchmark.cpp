// Moves the slider, and compares the speed that was predicted before each move with that of the
// reply after it.
//
//     prediction_benchmark MODEL RESIDENT_LAYERS...
#include <fmt/core.h>

#include "runtime/session.h"

int main(int argc, char** argv) try {
    using namespace spillway;
    if (argc < 3)
        throw std::invalid_argument("Usage: prediction_benchmark MODEL RESIDENT_LAYERS...");
    Session session({.model = argv[1],
                     .resident_layers = std::stoi(argv[2]),
                     .speculation = {DraftChoice::Off}});
    session.load();
    for (const char* argument : std::span(argv + 2, argv + argc)) {
        const int layers = std::stoi(argument);
        const double predicted = session.feasible_plan(layers).predicted_tokens_per_s;
        session.place(layers);
        const Request request{
            .raw_prompt = "Once upon a time", .sampling = {.seed = 1}, .max_tokens = 24};
        const double measured =
            session.generate(request, {{}, [](const std::string&) {}, [](int) {}, [] {}})
                .tokens_per_s;
        fmt::print("{} resident: {:.2f} tokens/s predicted, {:.2f} measured ({:+.0f}%)\n", layers,
                   predicted, measured, 100 * (predicted / measured - 1));
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

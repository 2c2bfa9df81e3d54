// The commands that need no running engine.
#include "commands.h"

#include <spdlog/fmt/fmt.h>

#include "documents/text_encoding.h"
#include "files.h"
#include "reports.h"
#include "terminal.h"

namespace spillway::cli {

void info_command(const Arguments& arguments) {
    const Forecast result = forecast(arguments.load);
    print(arguments.json ? forecast_json(result) : forecast_text(result));
}

void tokenize_command(const Arguments& arguments) {
    print(
        tokens_json(tokenize(arguments.load.model, read_file(arguments.input), !arguments.no_bos)));
}

void template_command(const Arguments& arguments) {
    std::optional<std::filesystem::path> model;
    if (!arguments.load.model.empty()) model = arguments.load.model;
    if (!model && arguments.template_file.empty()) {
        throw UsageError("--model or --template-file is required");
    }
    print_model_text(render_chat_template(model, read_template(arguments.template_file),
                                          documents::decode_text(read_file(arguments.input))));
}

void logits_command(const Arguments& arguments) {
    std::error_code absent;
    if (std::filesystem::equivalent(arguments.output, arguments.load.model, absent)) {
        throw UsageError("--output would overwrite the model");
    }
    OutputFile output(arguments.output);
    compute_logits(arguments.load, arguments.tokens,
                   [&](std::span<const float> row) { output.write(std::as_bytes(row)); });
}

void perplexity_command(const Arguments& arguments) {
    constexpr int customary_context_tokens = 512;
    LoadOptions load = arguments.load;
    if (load.context_tokens == 0) load.context_tokens = customary_context_tokens;

    StatusLine status;
    const Perplexity result = measure_perplexity(
        load, read_file(arguments.input), arguments.chunks, [&](const Perplexity& so_far) {
            status.show(fmt::format("Chunk {} of {}: {:.4f}", so_far.chunks, so_far.total_chunks,
                                    so_far.value));
        });
    status.clear();
    print(arguments.json ? perplexity_json(result) : perplexity_text(result));
}

void bench_command(const Arguments& arguments) {
    StatusLine status;
    status.show("Measuring");
    const BenchResult result = benchmark(arguments.load, arguments.bench);
    status.clear();
    print(arguments.json ? bench_json(result) : bench_text(result));
}

void probe_command(const Arguments& arguments) {
    StatusLine status;
    status.show("Measuring");
    const MachineReport report =
        probe_machine_with(arguments.input.empty() ? "." : arguments.input, arguments.load);
    status.clear();
    print(machine_text(report));
}

}  // namespace spillway::cli

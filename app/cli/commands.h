// Each prints its result to standard output, and throws Error or UsageError.
#pragma once

#include "arguments.h"

namespace spillway::cli {

void run_command(const Arguments& arguments);
void chat_command(const Arguments& arguments);
void serve_command(const Arguments& arguments);

void info_command(const Arguments& arguments);
void tokenize_command(const Arguments& arguments);
void template_command(const Arguments& arguments);
void logits_command(const Arguments& arguments);

void perplexity_command(const Arguments& arguments);
void bench_command(const Arguments& arguments);
void probe_command(const Arguments& arguments);

}  // namespace spillway::cli

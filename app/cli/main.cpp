#include "arguments.h"
#include "terminal.h"

int main(int argc, char** argv) {
    using namespace spillway::cli;
    constexpr int failure = 1;
    constexpr int wrong_usage = 2;
    try {
        if (const auto arguments = parse_arguments(argc, argv)) {
            start_logging(arguments->verbose);
            arguments->command(*arguments);
        }
        return 0;
    } catch (const UsageError& error) {
        tell(std::string("spillway-cli: ") + error.what() + " (see --help)");
        return wrong_usage;
    } catch (const std::bad_alloc&) {
        tell("spillway-cli: There is not enough memory.");
        return failure;
    } catch (const std::exception& error) {
        tell(std::string("spillway-cli: ") + error.what());
        return failure;
    }
}

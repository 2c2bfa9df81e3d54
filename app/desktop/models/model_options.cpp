#include "desktop/models/model_options.h"

#include <set>

#include "desktop/common/wording.h"

namespace spillway::desktop {

using store::ModelSettings;

ModelOptions::ModelOptions(ModelSession& session) : session_(session) {
    connect(&session, &ModelSession::changed, this, &ModelOptions::refresh);
}

void ModelOptions::refresh() {
    if (!session_.ready() || session_.loading()) return;
    offer_contexts();
    offer_kv_types();
}

void ModelOptions::offer_contexts() {
    const int longest = session_.model().trained_context_tokens;
    std::set<int> lengths{longest, session_.context_tokens()};
    for (qint64 tokens = 1024; tokens < longest; tokens *= 2)
        lengths.insert(static_cast<int>(tokens));
    std::vector<Choice::Option> options;
    for (const int tokens : lengths) {
        options.push_back(
            {counted(tokens, "token"), tokens == session_.context_tokens(), [=, this] {
                 session_.reload_with([=](ModelSettings& model) { model.context_tokens = tokens; });
             }});
    }
    context_.offer(std::move(options));
}

void ModelOptions::offer_kv_types() {
    const auto option = [this](const char* name, KvType type) -> Choice::Option {
        return {name, session_.options().kv_type == type, [=, this] {
                    session_.reload_with([=](ModelSettings& model) { model.kv_type = type; });
                }};
    };
    kv_type_.offer({option("F16", KvType::F16), option("Q8_0, half the size", KvType::Q8_0)});
}

}  // namespace spillway::desktop

#include "store/json_fields.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace spillway::store {
namespace {

/// In the order of Ending.
constexpr std::array ending_names = {"complete", "cut", "stopped", "out_of_room", "failed"};

constexpr std::array<std::pair<const char*, float Sampling::*>, 6> sampling_keys = {{
    {"temperature", &Sampling::temperature},
    {"top_p", &Sampling::top_p},
    {"min_p", &Sampling::min_p},
    {"repeat_penalty", &Sampling::repeat_penalty},
    {"presence_penalty", &Sampling::presence_penalty},
    {"frequency_penalty", &Sampling::frequency_penalty},
}};

}  // namespace

QJsonObject to_json(const Sampling& sampling) {
    QJsonObject json{{"top_k", sampling.top_k}};
    // Through text, so that 0.7F is written as 0.7.
    for (const auto& [key, field] : sampling_keys) {
        json[key] = QString::number(sampling.*field).toDouble();
    }
    return json;
}

std::optional<Sampling> sampling_from(const QJsonValue& json) {
    if (!json.isObject()) return std::nullopt;
    Sampling sampling;
    constexpr double far_beyond_use = 100;
    sampling.top_k = std::max(0, json["top_k"].toInt(sampling.top_k));
    for (const auto& [key, field] : sampling_keys) {
        const double amount = json[key].toDouble(sampling.*field);
        if (std::abs(amount) <= far_beyond_use) sampling.*field = static_cast<float>(amount);
    }
    return sampling;
}

QJsonObject to_json(const ChatSettings& settings) {
    QJsonObject json{{"system_prompt", settings.system_prompt}};
    if (settings.sampling) json["sampling"] = to_json(*settings.sampling);
    return json;
}

ChatSettings settings_from(const QJsonObject& json) {
    return {json["system_prompt"].toString(), sampling_from(json["sampling"])};
}

QJsonObject to_json(const ReplyDetails& details) {
    if (details == ReplyDetails()) return {};
    QJsonObject json{{"model", details.model},
                     {"tokens_per_s", details.tokens_per_s},
                     {"first_token_s", details.first_token_s},
                     {"context_tokens", details.context_tokens},
                     {"dropped_messages", details.dropped_messages},
                     {"error", details.error}};
    if (!details.remote_host.isEmpty()) json["remote_host"] = details.remote_host;
    if (details.tokens_per_pass > 0) json["tokens_per_pass"] = details.tokens_per_pass;
    if (!details.shortcuts.isEmpty())
        json["shortcuts"] = QJsonArray::fromStringList(details.shortcuts);
    if (details.starts_in_reasoning) json["starts_in_reasoning"] = true;
    return json;
}

ReplyDetails details_from(const QJsonObject& json) {
    return {.model = json["model"].toString(),
            .tokens_per_s = json["tokens_per_s"].toDouble(),
            .first_token_s = json["first_token_s"].toDouble(),
            .context_tokens = json["context_tokens"].toInt(),
            .dropped_messages = json["dropped_messages"].toInt(),
            .error = json["error"].toString(),
            .remote_host = json["remote_host"].toString(),
            .tokens_per_pass = json["tokens_per_pass"].toDouble(),
            .shortcuts = json["shortcuts"].toVariant().toStringList(),
            .starts_in_reasoning = json["starts_in_reasoning"].toBool()};
}

QJsonArray to_json(const QList<Attachment>& attachments) {
    QJsonArray json;
    for (const auto& [name, text] : attachments) {
        json.append(QJsonObject{{"name", name}, {"text", text}});
    }
    return json;
}

QList<Attachment> attachments_from(const QJsonArray& json) {
    QList<Attachment> attachments;
    for (const QJsonValue entry : json) {
        attachments.append({entry["name"].toString(), entry["text"].toString()});
    }
    return attachments;
}

QString name_of(Role role) {
    return role == Role::User ? "user" : "assistant";
}

Role role_from(const QString& name) {
    return name == "user" ? Role::User : Role::Assistant;
}

QString name_of(Ending ending) {
    return ending_names.at(static_cast<size_t>(ending));
}

Ending ending_from(const QString& name) {
    const auto* found = std::find(ending_names.begin(), ending_names.end(), name);
    if (found == ending_names.end()) return Ending::Complete;
    return static_cast<Ending>(found - ending_names.begin());
}

}  // namespace spillway::store

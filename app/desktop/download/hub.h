// Getting a model from Hugging Face, or from the mirror that HF_ENDPOINT names.
#pragma once

#include <QString>
#include <functional>

namespace spillway::desktop {

struct HubLink {
    QString repository;  ///< "publisher/name"
    QString revision;
    QString file;  ///< A GGUF file, or a folder with a slash at its end, or nothing.
};

/// Takes "publisher/name", or the address of a repository or of a file in it. Throws Error.
HubLink parse_hub_link(const QString& text);

/// Told of each step's progress, several times a second. It stops the work by throwing.
using OnStep = std::function<void(const QString& step, qint64 done_bytes, qint64 total_bytes)>;

/// Downloads a model under `root` and returns its GGUF file. A repository that has only
/// safetensors is converted. Blocks, and throws Error.
QString fetch_model(const HubLink& link, const QString& root, const OnStep& on_step);

}  // namespace spillway::desktop

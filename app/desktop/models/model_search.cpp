#include "desktop/models/model_search.h"

#include <QDirIterator>
#include <QSet>
#include <QStandardPaths>

#include "desktop/common/folders.h"
#include "spillway/engine.h"

namespace spillway::desktop {
namespace {

bool starts_as_gguf(const QString& path) {
    QFile file(path);
    return QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) && file.read(4) == "GGUF";
}

QStringList candidates_at(const QString& place, const std::atomic<bool>& stop) {
    if (!QFileInfo(place).isDir()) return {place};
    QStringList paths;
    // Ollama names its files by their checksums.
    QDirIterator walk(place, {"*.gguf", "sha256-*"}, QDir::Files, QDirIterator::Subdirectories);
    while (!stop && walk.hasNext()) paths.append(walk.next());
    paths.sort();
    return paths;
}

}  // namespace

QStringList usual_model_folders() {
    const QString home = QDir::homePath();
    const QString cache = QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation);
    const QString hub_home = qEnvironmentVariable("HF_HOME", cache + "/huggingface");
    return {models_folder(),
            home + "/.lmstudio/models",
            home + "/.cache/lm-studio/models",
            qEnvironmentVariable("OLLAMA_MODELS", home + "/.ollama/models"),
            qEnvironmentVariable("OLLAMA_MODELS", "/usr/share/ollama/.ollama/models"),
            qEnvironmentVariable("HF_HUB_CACHE", hub_home + "/hub")};
}

bool is_meant_as_model(const QString& path) {
    static const QStringList suffixes{"gguf", "ggml", "safetensors", "bin", "pt", "pth"};
    return suffixes.contains(QFileInfo(path).suffix(), Qt::CaseInsensitive) || starts_as_gguf(path);
}

QList<ModelInfo> find_models(const QStringList& places, const std::atomic<bool>& stop) {
    QList<ModelInfo> models;
    QSet<QString> seen;
    for (const QString& place : places) {
        for (const QString& path : candidates_at(place, stop)) {
            if (stop || !starts_as_gguf(path)) continue;
            try {
                const ModelInfo model = inspect_model(path.toStdString());
                const QString file = QFileInfo(model.path.c_str()).canonicalFilePath();
                if (!seen.contains(file)) models.append(model);
                seen.insert(file);
            } catch (const Error&) {
                continue;  // A companion file, a download in progress or another architecture.
            }
        }
    }
    return models;
}

}  // namespace spillway::desktop

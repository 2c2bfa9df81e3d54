// Finding models on disk. Every call reads the disk.
#pragma once

#include <QStringList>
#include <atomic>

#include "spillway/types.h"

namespace spillway::desktop {

/// Where LM Studio, Ollama, Hugging Face's tools and Spillway itself keep models.
QStringList usual_model_folders();

/// Whether a file is meant as a model, by its name or its first bytes. It may not be a good one.
bool is_meant_as_model(const QString& path);

/// The models that can be loaded among these files and under these folders, each listed once.
/// Returns early once `stop` is set.
QList<ModelInfo> find_models(const QStringList& places, const std::atomic<bool>& stop);

}  // namespace spillway::desktop

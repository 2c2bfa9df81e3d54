#include "desktop/models/model_session.h"

#include <QFileInfo>

#include "desktop/common/wording.h"

namespace spillway::desktop {

QString model_summary(const ModelInfo& model) {
    const auto parameters = static_cast<double>(model.parameters);
    const QString scale = parameters < 1e9 ? short_number(parameters / 1e6) + 'M'
                                           : short_number(parameters / 1e9) + 'B';
    return QStringList{scale, QString::fromStdString(model.quantization),
                       size_text(model.file_bytes)}
        .join(" · ");
}

ModelSession::ModelSession(EngineLink& link, Storage& storage, Notices& notices, LoadOptions launch)
    : engine_(link.engine()),
      storage_(storage),
      notices_(notices),
      launch_(std::move(launch)),
      tasks_(notices.reporter()) {
    link.subscribe(this, &ModelSession::on_progress);
    link.subscribe(this, &ModelSession::on_unloaded);
    link.subscribe(this, &ModelSession::on_loaded);
    link.subscribe(this, &ModelSession::on_cancelled);
    link.subscribe(this, &ModelSession::on_failed);
    const QString first = launch_.model.empty() ? storage.preferences().last_model
                                                : QString::fromStdString(launch_.model);
    if (!first.isEmpty()) inspect_and_load(first, launch_);
}

ModelSession::~ModelSession() {
    // Closing the window during a load is no reason to distrust the model.
    if (loading()) set_last_model(QString::fromStdString(coming_.path));
}

void ModelSession::open(const QString& path) {
    inspect_and_load(path, {});
}

void ModelSession::inspect_and_load(const QString& path, const LoadOptions& overrides) {
    tasks_.run([path] { return inspect_model(QFileInfo(path).absoluteFilePath().toStdString()); },
               [this, overrides](const ModelInfo& model) {
                   LoadOptions options = options_for(QString::fromStdString(model.path));
                   if (overrides.resident_layers)
                       options.resident_layers = overrides.resident_layers;
                   if (overrides.context_tokens > 0)
                       options.context_tokens = overrides.context_tokens;
                   load(model, options);
               });
}

LoadOptions ModelSession::options_for(const QString& path) const {
    const store::ModelSettings settings = storage_.preferences().models.value(path);
    LoadOptions options = launch_;
    options.model = path.toStdString();
    options.resident_layers = settings.resident_layers;
    options.context_tokens = settings.context_tokens;
    return options;
}

void ModelSession::load(const ModelInfo& model, LoadOptions options) {
    cancel();
    emit leaving();
    set_last_model({});
    coming_ = model;
    options_ = std::move(options);
    job_ = engine_.load(options_);
    on_progress({.job = *job_});
    emit changed();
}

void ModelSession::cancel() {
    if (job_) engine_.cancel(*job_);
}

void ModelSession::unload() {
    cancel();
    emit leaving();
    set_last_model({});
    engine_.unload();
}

void ModelSession::setContext(int tokens) {
    if (!loaded_ || tokens == context_tokens()) return;
    remember([tokens](store::ModelSettings& model) {
        model.context_tokens = tokens;
        model.resident_layers.reset();  // Another number fits now.
    });
    load(loaded_->model, options_for(path()));
}

void ModelSession::remember(const std::function<void(store::ModelSettings&)>& change) {
    if (!ready()) return;
    storage_.change_preferences([&](store::Preferences& all) { change(all.models[path()]); });
}

void ModelSession::set_last_model(const QString& path) {
    storage_.change_preferences([&](store::Preferences& all) {
        all.last_model = path;
        if (!path.isEmpty() && !all.models.contains(path)) all.models.insert(path, {});
    });
}

void ModelSession::on_progress(const event::LoadProgress& progress) {
    if (progress.job != job_) return;
    const bool sized = progress.done_bytes > 0 && progress.total_bytes > 0;
    progress_ =
        sized ? static_cast<double>(progress.done_bytes) / static_cast<double>(progress.total_bytes)
              : 0;
    progress_text_ = sized
                         ? size_text(progress.done_bytes) + " of " + size_text(progress.total_bytes)
                         : "Preparing";
    emit progressChanged();
}

void ModelSession::on_unloaded(const event::Unloaded& /*unloaded*/) {
    loaded_.reset();
    emit changed();
}

void ModelSession::on_loaded(const event::Loaded& loaded) {
    loaded_ = loaded;
    for (const std::string& warning : loaded.warnings) {
        notices_.report(QString::fromStdString(warning));
    }
    if (loaded.job == job_) end_load();
}

void ModelSession::on_cancelled(const event::Cancelled& cancelled) {
    if (cancelled.job == job_) end_load();
}

void ModelSession::on_failed(const event::Failed& failed) {
    if (failed.job != job_) return;
    notices_.report(QString::fromStdString(failed.message));
    // Remembered settings may have stopped fitting, and only a loaded model's can be changed.
    const QString coming = QString::fromStdString(coming_.path);
    const LoadOptions remembered = options_for(coming);
    if (!remembered.resident_layers && remembered.context_tokens == 0) return end_load();
    storage_.change_preferences([&](store::Preferences& all) {
        all.models[coming] = {.sampling = all.models[coming].sampling};
    });
    notices_.report("The model's context and placement were set back to their defaults.");
    job_.reset();
    load(coming_, options_for(coming));
}

void ModelSession::end_load() {
    job_.reset();
    set_last_model(path());
    emit changed();
}

QString ModelSession::path() const {
    return loaded_ ? QString::fromStdString(loaded_->model.path) : QString();
}

QString ModelSession::name() const {
    if (loading()) return QString::fromStdString(coming_.name);
    return loaded_ ? QString::fromStdString(loaded_->model.name) : QString();
}

QString ModelSession::summary() const {
    return loaded_ ? model_summary(loaded_->model) : QString();
}

QString ModelSession::device_name() const {
    return loaded_ ? QString::fromStdString(loaded_->device.name) : QString();
}

QString ModelSession::why_cpu() const {
    return loaded_ ? QString::fromStdString(loaded_->device.why_cpu) : QString();
}

QStringList ModelSession::context_choices() const {
    if (!loaded_) return {};
    const int longest = loaded_->model.trained_context_tokens;
    QStringList choices;
    for (qint64 tokens = 1024; tokens < longest; tokens *= 2) choices << QString::number(tokens);
    return choices << QString::number(longest);
}

Sampling ModelSession::default_sampling() const {
    const QString model = loading() ? QString::fromStdString(coming_.path) : path();
    return storage_.preferences().models.value(model).sampling.value_or(Sampling());
}

}  // namespace spillway::desktop

#include "desktop/gauges/placement.h"

#include "desktop/common/wording.h"

namespace spillway::desktop {

Placement::Placement(EngineLink& link, ModelSession& session)
    : engine_(link.engine()), session_(session) {
    link.subscribe(this, &Placement::on_loaded);
    link.subscribe(this, &Placement::on_placed);
    link.subscribe(this, &Placement::on_failed);
    link.subscribe(this, &Placement::on_telemetry);
    refusal_timer_.setSingleShot(true);
    refusal_timer_.callOnTimeout([this] {
        if (!preview_) settle({});
    });
}

void Placement::preview(int resident_layers) {
    preview_ = engine_.preview(resident_layers);
    refusal_ = QString::fromStdString(shown().refusal);
    refresh();
}

void Placement::commit(int resident_layers) {
    if (!moving() && resident_layers == plan_.resident_layers) return settle({});
    place(resident_layers);
}

void Placement::place(std::optional<int> resident_layers) {
    preview_ = engine_.preview(resident_layers);
    if (!preview_) return refresh();
    if (!preview_->refusal.empty()) return settle(QString::fromStdString(preview_->refusal));
    refusal_.clear();
    asked_ = resident_layers;
    job_ = engine_.place(resident_layers);
    refresh();
}

void Placement::on_loaded(const event::Loaded& loaded) {
    plan_ = loaded.plan;
    automatic_ = !session_.options().resident_layers;
    job_.reset();
    settle({});
}

void Placement::on_placed(const event::Placed& placed) {
    plan_ = placed.plan;
    if (placed.job != job_) return refresh();
    job_.reset();
    automatic_ = !asked_;
    session_.remember_placement(asked_);
    settle(QString::fromStdString(placed.notice));
}

void Placement::on_failed(const event::Failed& failed) {
    if (failed.job != job_) return;
    job_.reset();
    settle(QString::fromStdString(failed.message));
}

void Placement::on_telemetry(const Telemetry& telemetry) {
    // A reply refines the rates that the prediction rests on.
    if (telemetry.tokens_per_s == 0 || preview_) return;
    if (const std::optional<Plan> again = engine_.preview(plan_.resident_layers)) {
        plan_.predicted_tokens_per_s = again->predicted_tokens_per_s;
        plan_.bottleneck = again->bottleneck;
        emit changed();
    }
}

void Placement::settle(const QString& refusal) {
    preview_.reset();
    refusal_ = refusal;
    if (!refusal.isEmpty()) refusal_timer_.start(std::chrono::seconds(15));
    refresh();
}

void Placement::refresh() {
    QList<LayerRow> rows;
    for (size_t layer = 0; layer < shown().layers.size(); ++layer) {
        const Tier tier = shown().layers[layer];
        rows.append(
            {static_cast<int>(tier), layer < plan_.layers.size() && tier != plan_.layers[layer]});
    }
    layers_.assign(rows);
    vram_.show(shown().vram);
    ram_.show(shown().ram);
    emit changed();
}

int Placement::count_in(Tier tier) const {
    return static_cast<int>(std::count(shown().layers.begin(), shown().layers.end(), tier));
}

QString Placement::prediction() const {
    const double speed = shown().predicted_tokens_per_s;
    return speed > 0 ? short_number(speed) + " tokens/s" : "not yet known";
}

QString Placement::draft_cost() const {
    const int layers = shown().layers_evicted_by_draft;
    return layers > 0 ? "The draft takes the room of " + counted(layers, "layer") + '.' : QString();
}

}  // namespace spillway::desktop

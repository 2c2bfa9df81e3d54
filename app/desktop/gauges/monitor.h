#pragma once

#include "desktop/gauges/gauge.h"
#include "desktop/gauges/placement.h"

namespace spillway::desktop {

/// Turns the engine's telemetry into gauges and a sentence of advice.
class Monitor : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    Q_PROPERTY(spillway::desktop::Gauge* speed READ speed CONSTANT)
    Q_PROPERTY(spillway::desktop::Gauge* vram READ vram CONSTANT)
    Q_PROPERTY(spillway::desktop::Gauge* ram READ ram CONSTANT)
    Q_PROPERTY(spillway::desktop::Gauge* upload READ upload CONSTANT)
    Q_PROPERTY(spillway::desktop::Gauge* disk READ disk CONSTANT)
    Q_PROPERTY(QString uploadTitle MEMBER upload_title_ NOTIFY changed)
    /// Of the running reply, or else of the last; empty without speculation.
    Q_PROPERTY(QString tokensPerPass READ tokens_per_pass NOTIFY changed)
    /// As last measured; empty until then.
    Q_PROPERTY(QString hitRate MEMBER hit_rate_ NOTIFY changed)
    Q_PROPERTY(QString cpuShare MEMBER cpu_share_ NOTIFY changed)
    Q_PROPERTY(QString advice MEMBER advice_ NOTIFY changed)

public:
    Monitor(EngineLink& link, const Placement& placement);

    Gauge* speed() { return &speed_; }
    Gauge* vram() { return &vram_; }
    Gauge* ram() { return &ram_; }
    Gauge* upload() { return &upload_; }
    Gauge* disk() { return &disk_; }
    [[nodiscard]] QString tokens_per_pass() const;

signals:
    void changed();

private:
    void on_loaded(const event::Loaded& loaded);
    void on_progress(const event::PromptProgress& progress);
    template <class Ending>
    void on_end(const Ending& ending) {
        if (ending.job == reading_) reading_.reset();
    }
    void on_telemetry(const Telemetry& now);

    const Placement& placement_;
    DeviceInfo device_;
    Gauge speed_;
    Gauge vram_;
    Gauge ram_;
    Gauge upload_;
    Gauge disk_;
    std::optional<JobId> reading_;  ///< The job whose prompt is being read.
    double tokens_per_pass_ = 1;
    QString hit_rate_;
    QString cpu_share_;
    QString upload_title_;
    QString advice_;
};

}  // namespace spillway::desktop

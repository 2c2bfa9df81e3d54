#include "desktop/gauges/monitor.h"

#include "desktop/common/wording.h"
#include "desktop/gauges/advice.h"

namespace spillway::desktop {
namespace {

void show_rate(Gauge& gauge, double rate, double ceiling) {
    gauge.add(rate, ceiling);
    gauge.describe(rate_text(gauge.recent()),
                   ceiling > 0 ? "of " + rate_text(ceiling) : "limit not yet known");
}

void show_size(Gauge& gauge, uint64_t bytes, uint64_t ceiling_bytes) {
    gauge.add(static_cast<double>(bytes), static_cast<double>(ceiling_bytes));
    gauge.describe(size_text(bytes), "of " + size_text(ceiling_bytes));
}

}  // namespace

Monitor::Monitor(EngineLink& link, const Placement& placement) : placement_(placement) {
    link.subscribe(this, &Monitor::on_loaded);
    link.subscribe(this, &Monitor::on_progress);
    link.subscribe(this, &Monitor::on_end<event::Finished>);
    link.subscribe(this, &Monitor::on_end<event::Failed>);
    link.subscribe(this, &Monitor::on_telemetry);
    for (Gauge* gauge : {&speed_, &vram_, &ram_, &upload_, &disk_}) gauge->describe("–", {});
}

void Monitor::on_loaded(const event::Loaded& loaded) {
    device_ = loaded.device;
    tokens_per_pass_ = 1;
    hit_rate_.clear();
    cpu_share_.clear();
    upload_title_ = device_.is_gpu ? "PCIe" : "Uploads";
    advice_ = speed_advice(device_, loaded.plan, {});
    emit changed();
}

void Monitor::on_progress(const event::PromptProgress& progress) {
    reading_ = progress.job;
    if (progress.done_tokens == progress.total_tokens) reading_.reset();
}

void Monitor::on_telemetry(const Telemetry& now) {
    if (now.tokens_per_pass > 0) tokens_per_pass_ = now.tokens_per_pass;
    const Plan& plan = placement_.plan();
    const double predicted = plan.reply_tokens_per_s;
    speed_.add(now.tokens_per_s, predicted);
    const QString caption = tokens_per_pass().isEmpty() || plan.tree_nodes > 1
                                ? "about %1 expected"
                                : "%1 without guesses";
    const QString state = reading_ ? "Reading" : "Idle";
    speed_.describe(speed_.recent() > 0 ? short_number(speed_.recent()) : state,
                    predicted > 0 ? caption.arg(short_number(predicted)) : QString());
    if (now.expert_hit_rate) hit_rate_ = percent_text(*now.expert_hit_rate);
    if (now.cpu_share > 0 || (now.tokens_per_s > 0 && !cpu_share_.isEmpty()))
        cpu_share_ = percent_text(now.cpu_share);
    show_rate(upload_, now.upload_bytes_per_s, now.ceilings.upload);
    show_rate(disk_, now.disk_bytes_per_s, now.ceilings.disk);
    show_size(vram_, now.vram_used_bytes, now.vram_total_bytes);
    show_size(ram_, now.ram_process_bytes, now.ram_total_bytes);
    if (now.pcie_generation > 0) {
        upload_title_ = QString("PCIe %1.0 x%2").arg(now.pcie_generation).arg(now.pcie_width);
    }
    Telemetry steady = now;
    steady.upload_bytes_per_s = upload_.recent();
    steady.disk_bytes_per_s = disk_.recent();
    advice_ = speed_advice(device_, placement_.plan(), steady);
    emit changed();
}

QString Monitor::tokens_per_pass() const {
    if (tokens_per_pass_ < least_notable_tokens_per_pass) return {};
    return short_number(tokens_per_pass_);
}

}  // namespace spillway::desktop

#include "desktop/download/downloads.h"

#include <QDeadlineTimer>
#include <QJsonArray>
#include <QJsonDocument>

#include "desktop/common/folders.h"
#include "desktop/common/wording.h"
#include "desktop/download/hub.h"
#include "store/files.h"

namespace spillway::desktop {
namespace {

QList<CatalogueRow> read_catalogue() {
    const QJsonArray entries =
        QJsonDocument::fromJson(store::read_file(":/catalogue.json", 1 << 20)).array();
    QList<CatalogueRow> rows;
    for (const QJsonValue entry : entries) {
        rows.append({entry["name"].toString(), entry["about"].toString(),
                     entry["repository"].toString(), size_text(entry["bytes"].toInteger()),
                     entry["architecture"].toString(), entry["vocabulary_size"].toInt(),
                     static_cast<uint64_t>(entry["parameters"].toInteger())});
    }
    return rows;
}

}  // namespace

Downloads::Downloads(Notices& notices, ModelSession& session)
    : notices_(notices), session_(session), tasks_([this](const QString& problem) {
          if (!cancelled_) notices_.report(problem);
          end();
      }) {
    catalogue_.assign(read_catalogue());
}

QString Downloads::starter() const {
    const CatalogueRow& first = catalogue_.rows().first();
    return QString("%1 (%2)").arg(first.name, first.size);
}

void Downloads::start(const QString& link) {
    fetch(link, [this](const QString& path) { session_.open(path); });
}

void Downloads::fetch(const QString& link, const std::function<void(const QString& path)>& then) {
    if (active_) return;
    active_ = true;
    cancelled_ = false;
    notices_.dismiss();
    show("Connecting", 0, 0);
    tasks_.run([this, link] { return download(link); },
               [this, then](const QString& path) {
                   end();
                   then(path);
               });
}

QString Downloads::download(const QString& link) {
    const HubLink source = parse_hub_link(link);
    QDeadlineTimer quiet;
    const auto on_step = [&](const QString& step, qint64 done_bytes, qint64 total_bytes) {
        if (cancelled_) throw Error("The download was cancelled.");
        if (!quiet.hasExpired()) return;
        quiet.setRemainingTime(100);
        const QString title = step + (total_bytes > 0 ? ' ' + source.repository : QString());
        tasks_.post([=, this] { show(title, done_bytes, total_bytes); });
    };
    return fetch_model(source, models_folder(), on_step);
}

void Downloads::show(const QString& title, qint64 done_bytes, qint64 total_bytes) {
    title_ = title;
    detail_ = total_bytes > 0 ? size_out_of(done_bytes, total_bytes) : QString();
    progress_ = static_cast<double>(done_bytes) / static_cast<double>(std::max(total_bytes, 1LL));
    emit changed();
}

void Downloads::end() {
    active_ = false;
    emit changed();
}

}  // namespace spillway::desktop

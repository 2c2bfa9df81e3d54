#include "desktop/download/hub.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QRegularExpression>
#include <QStorageInfo>

#include "desktop/common/wording.h"
#include "desktop/download/http.h"
#include "spillway/import.h"
#include "store/fail.h"
#include "store/files.h"

namespace spillway::desktop {
namespace {

QUrl hub_url(const QString& path) {
    QUrl url(qEnvironmentVariable("HF_ENDPOINT", "https://huggingface.co"));
    url.setPath(QDir::cleanPath(url.path() + '/' + path));
    return url;
}

/// The files in the folder that the link points into.
QList<RemoteFile> list_files(const HubLink& link, const OnStep& on_step) {
    const QString folder = link.file.section('/', 0, -2);
    const QByteArray listing = fetch_document(
        hub_url(QString("api/models/%1/tree/%2/%3").arg(link.repository, link.revision, folder)),
        [&](qint64 /*done_bytes*/) { on_step("Connecting", 0, 0); });
    const QJsonArray entries = QJsonDocument::fromJson(listing).array();
    QList<RemoteFile> files;
    for (const QJsonValue entry : entries) {
        if (entry["type"] != "file") continue;
        const QString path = entry["path"].toString();
        const bool is_large = entry["lfs"].isObject();
        files.append(
            {.url = hub_url(QString("%1/resolve/%2/%3").arg(link.repository, link.revision, path)),
             .name = path.section('/', -1),
             .bytes = entry["size"].toInteger(),
             .checksum = (is_large ? entry["lfs"] : entry)["oid"].toString().toLatin1(),
             .is_git_blob = !is_large});
    }
    return files;
}

QList<RemoteFile> matching(QList<RemoteFile> files, const QString& pattern) {
    const QRegularExpression wanted(QRegularExpression::anchoredPattern(pattern),
                                    QRegularExpression::CaseInsensitiveOption);
    files.removeIf([&](const RemoteFile& file) { return !wanted.match(file.name).hasMatch(); });
    return files;
}

/// The GGUF file that the link names, or else a middling quantisation, with its other shards.
QList<RemoteFile> gguf_files(const QList<RemoteFile>& files, const HubLink& link) {
    QString name = link.file.section('/', -1);
    for (const char* kind : {"Q4_K_M", "Q8_0", ""}) {
        if (name.isEmpty()) {
            name = matching(files, QString(R"((?!mmproj).*%1.*\.gguf)").arg(kind)).value(0).name;
        }
    }
    const QString shard = R"((-\d{5}-of-\d{5})?\.gguf$)";
    name.remove(QRegularExpression(shard, QRegularExpression::CaseInsensitiveOption));
    return matching(files, QRegularExpression::escape(name) + shard);
}

QList<RemoteFile> safetensors_files(const QList<RemoteFile>& files) {
    const QList<RemoteFile> weights = matching(files, R"(model.*\.safetensors)");
    if (weights.isEmpty()) return {};
    return matching(files, R"((.*config|tokenizer|.*\.index)\.json|chat_template\.jinja)") +
           weights;
}

bool is_downloaded(const RemoteFile& file, const QDir& folder) {
    const QFileInfo local(folder.filePath(file.name));
    return local.exists() && local.size() == file.bytes;
}

/// `extra_share` is the room needed afterwards, as a share of the download.
void fetch_all(const QList<RemoteFile>& files, const QDir& folder, double extra_share,
               const OnStep& on_step) {
    store::make_private_folder(folder.path());
    qint64 total_bytes = 0;
    qint64 needed_bytes = 0;
    for (const RemoteFile& file : files) {
        total_bytes += file.bytes;
        if (is_downloaded(file, folder)) continue;
        needed_bytes += file.bytes - QFileInfo(folder.filePath(file.name + ".part")).size();
    }
    needed_bytes += qRound64(extra_share * static_cast<double>(total_bytes));
    const qint64 free_bytes = QStorageInfo(folder).bytesAvailable();
    if (free_bytes >= 0 && needed_bytes > free_bytes) {
        store::fail(QString("The model needs %1 in %2, and only %3 is free.")
                        .arg(size_text(needed_bytes), folder.path(), size_text(free_bytes)));
    }
    qint64 before_bytes = 0;
    for (const RemoteFile& file : files) {
        if (!is_downloaded(file, folder)) {
            fetch_file(file, folder.filePath(file.name), [&](qint64 done_bytes) {
                on_step(done_bytes == file.bytes ? "Checking" : "Downloading",
                        before_bytes + done_bytes, total_bytes);
            });
        }
        before_bytes += file.bytes;
    }
}

QString fetch_and_convert(const QList<RemoteFile>& files, const QDir& folder,
                          const OnStep& on_step) {
    constexpr double converted_share = 0.55;  // Q8_0 against 16-bit weights.
    QString gguf = folder.filePath(folder.dirName() + "-Q8_0.gguf");
    if (QFileInfo::exists(gguf)) return gguf;
    // The importer names the model after its folder.
    QDir source(folder.filePath(folder.dirName()));
    fetch_all(files, source, converted_share, on_step);
    import_safetensors(
        source.path().toStdString(), gguf.toStdString(), [&](uint64_t done, uint64_t total) {
            on_step("Converting", static_cast<qint64>(done), static_cast<qint64>(total));
            return true;
        });
    source.removeRecursively();
    return gguf;
}

}  // namespace

HubLink parse_hub_link(const QString& text) {
    static const QRegularExpression pattern(
        R"(^(?:(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/)?([\w-]+/\w[\w.-]*))"
        R"((?:/(?:blob|resolve|tree)/(\w[\w.-]*)(?:/([^?#]+))?)?/?(?:[?#].*)?$)");
    const QRegularExpressionMatch match = pattern.match(text.trimmed());
    const QString path = QUrl::fromPercentEncoding(match.captured(3).toUtf8());
    if (!match.hasMatch() || path.split('/').contains("..")) {
        store::fail("That is not a link to a model on huggingface.co.");
    }
    HubLink link{match.captured(1), match.hasCaptured(2) ? match.captured(2) : "main"};
    if (path.endsWith(".gguf", Qt::CaseInsensitive)) {
        link.file = path;
    } else if (!path.isEmpty() && text.contains("/tree/")) {
        link.file = path + '/';
    }
    return link;
}

QString fetch_model(const HubLink& link, const QString& root, const OnStep& on_step) {
    const QList<RemoteFile> files = list_files(link, on_step);
    const QDir folder(root + '/' + link.repository);
    if (const QList<RemoteFile> ggufs = gguf_files(files, link); !ggufs.isEmpty()) {
        fetch_all(ggufs, folder, 0, on_step);
        return folder.filePath(ggufs[0].name);
    }
    if (!link.file.isEmpty()) store::fail(link.repository + " has no model at " + link.file + '.');
    const QList<RemoteFile> sources = safetensors_files(files);
    if (sources.isEmpty()) store::fail(link.repository + " holds no GGUF or safetensors model.");
    return fetch_and_convert(sources, folder, on_step);
}

}  // namespace spillway::desktop

// Runs the real program, as a user or a script would, in a folder with a few files.
#pragma once

#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>
#include <QTest>

#include "support/random_model.h"

namespace spillway::testing {

inline constexpr int patience_ms = 120'000;
inline constexpr int vocabulary = 512;

struct Outcome {
    int status = -1;
    QByteArray out;
    QByteArray err;

    [[nodiscard]] QJsonDocument json() const { return QJsonDocument::fromJson(out); }
};

inline Outcome finish(QProcess& process) {
    process.closeWriteChannel();
    const bool exited =
        process.waitForFinished(patience_ms) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput(),
            process.readAllStandardError()};
}

inline QByteArray contents(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

class CliFixture : public QObject {
protected:
    CliFixture() {
        write_model("model.gguf", {.vocabulary = vocabulary});
        write("page.gguf", "<!DOCTYPE html><html><body>Not found</body></html>");
        write("chat.json", R"([{"role": "user", "content": "Hi"}])");
        write("text.txt", QByteArray("The quick brown fox jumps over the lazy dog. ").repeated(9));
    }

    void start(QProcess& process, const QString& command_line) {
        process.setWorkingDirectory(folder_.path());
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        for (const char* name :
             {"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "OLLAMA_MODELS", "HF_HUB_CACHE"})
            environment.insert(name, folder_.filePath("home"));
        process.setProcessEnvironment(environment);
        process.start(SPILLWAY_CLI, QProcess::splitCommand(command_line));
    }

    Outcome cli(const QString& command_line, const QByteArray& input = {}) {
        QProcess process;
        start(process, command_line);
        process.write(input);
        return finish(process);
    }

    Outcome run(const QString& options) {
        return cli("run -m model.gguf --device cpu -p Hello -n 12 " + options);
    }

    void write(const QString& name, const QByteArray& bytes) {
        QFile file(folder_.filePath(name));
        QVERIFY(file.open(QIODevice::WriteOnly));
        file.write(bytes);
    }

    void write_model(const QString& name, const RandomModelOptions& options) {
        write_random_model(folder_.filePath(name).toStdString(), options);
    }

    QTemporaryDir folder_;
};

}  // namespace spillway::testing

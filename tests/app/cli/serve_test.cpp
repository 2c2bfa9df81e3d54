// The command `serve`, as a process.
#include <QDir>
#include <QUrl>

#include <csignal>
#include <deque>

#include "app/server/raw_client.h"
#include "cli_fixture.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

void complete(const RawClient& client, const std::string& prompt) {
    const std::string body = R"({"prompt": ")" + prompt + R"("})";
    client.send("POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: " +
                std::to_string(body.size()) + "\r\n\r\n" + body);
}

QJsonDocument body_of(const RawClient& client) {
    const QByteArray response = QByteArray::fromStdString(client.receive());
    return QJsonDocument::fromJson(response.mid(response.indexOf("\r\n\r\n")));
}

}  // namespace

class ServeTest : public CliFixture {
    Q_OBJECT

private Q_SLOTS:
    void serve_prints_its_address_and_leaves_on_a_signal_data() {
        QTest::addColumn<int>("signal");
        QTest::newRow("Ctrl-C") << SIGINT;
        QTest::newRow("SIGTERM") << SIGTERM;
    }

    void serve_prints_its_address_and_leaves_on_a_signal() {
        QFETCH(int, signal);
        QProcess process;
        start(process, "serve -m model.gguf --device cpu --port 0");
        QVERIFY(process.waitForReadyRead(patience_ms));
        const QUrl url(QString(process.readLine()).trimmed());
        QCOMPARE(url.host(), "127.0.0.1");
        const Outcome second = cli(QString("serve -m model.gguf --port %1").arg(url.port()));
        QCOMPARE(second.status, 1);
        QVERIFY2(second.err.contains("already in use"), second.err);
        kill(static_cast<pid_t>(process.processId()), signal);
        QCOMPARE(finish(process).status, 0);
    }

    void requests_that_come_together_get_the_replies_that_they_get_alone() {
        const auto replies = [&](const QString& options) {
            QProcess process;
            start(process, "serve -m model.gguf --device cpu --port 0 -n 40 --seed 1 " + options);
            process.waitForReadyRead(patience_ms);
            const int port = QUrl(QString(process.readLine()).trimmed()).port();
            std::deque<RawClient> clients;
            for (const char* prompt : {"One", "Two, three", "Four"})
                complete(clients.emplace_back(port), prompt);
            QStringList texts;
            for (const RawClient& client : clients)
                texts << body_of(client)["choices"][0]["text"].toString();
            process.terminate();
            finish(process);
            return texts;
        };
        const QStringList alone = replies("--parallel 1");
        QVERIFY(!alone.contains(QString()));
        QCOMPARE(replies(""), alone);
        QVERIFY(run("--parallel 0").err.contains("a number of replies or auto"));
    }

    void what_a_server_read_before_sigterm_is_kept_for_a_later_run() {
        const QString options = "-m model.gguf --device cpu -n 8 --seed 1 --prompt-cache kept ";
        const std::string prompt = contents(folder_.filePath("text.txt")).toStdString();
        QProcess process;
        start(process, "serve --port 0 " + options);
        QVERIFY(process.waitForReadyRead(patience_ms));
        const RawClient client(QUrl(QString(process.readLine()).trimmed()).port());
        complete(client, prompt);
        const QJsonDocument cold = body_of(client);
        process.terminate();
        QCOMPARE(finish(process).status, 0);

        const QJsonDocument warm = cli("run --raw --json " + options, prompt.c_str()).json();
        QCOMPARE(warm["cached_tokens"].toInt(), warm["prompt_tokens"].toInt() - 1);
        QCOMPARE(warm["text"], cold["choices"][0]["text"]);
    }

    void serve_loads_a_model_of_the_library_without_the_first_ones_template() {
        QVERIFY(QDir(folder_.path()).mkpath("home/spillway/models"));
        write_model("home/spillway/models/other.gguf", {.name = "Other"});
        write("refusing.jinja",
              "{{ raise_exception('Not now') if 'Knock' in messages[-1].content }}"
              "{{ messages[-1].content }}");
        QProcess process;
        start(process,
              "serve -m model.gguf --device cpu --port 0 -n 1 --template-file refusing.jinja");
        QVERIFY(process.waitForReadyRead(patience_ms));
        const int port = QUrl(QString(process.readLine()).trimmed()).port();
        const auto ask = [&](const std::string& model) {
            const std::string body = "{\"model\": \"" + model + "\", \"input\": \"Knock\"}";
            const RawClient client(port);
            client.send("POST /v1/responses HTTP/1.1\r\nHost: localhost\r\nContent-Length: " +
                        std::to_string(body.size()) + "\r\n\r\n" + body);
            return QByteArray::fromStdString(client.receive());
        };
        QVERIFY(ask("other").contains("\"model\":\"Other\""));
        QVERIFY(ask("Random model").contains("Not now"));
        process.terminate();
        QCOMPARE(finish(process).status, 0);
    }
};

QTEST_GUILESS_MAIN(ServeTest)
#include "serve_test.moc"

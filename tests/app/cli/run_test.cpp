// The commands `run` and `chat`, and their attachments.
#include <QStringEncoder>

#include <csignal>

#include "cli_fixture.h"
#include "support/file_bytes.h"
#include "support/outside_data.h"
#include "support/sample_encoders.h"
#include "support/sample_pdf.h"
#include "support/sample_picture.h"

using namespace spillway;
using namespace spillway::testing;

class RunTest : public CliFixture {
    Q_OBJECT

private Q_SLOTS:
    void piped_text_comes_before_the_prompt() {
        const QString command = "run -m model.gguf --device cpu -n 12 --seed 1";
        const QByteArray whole = cli(command + " -p \"Notes\n\nSum up\"").out;
        QVERIFY(whole != cli(command + " -p \"Sum up\"").out);
        QCOMPARE(cli(command + " -p \"Sum up\"", "Notes\n").out, whole);
        QCOMPARE(cli(command, "Notes\n\nSum up").out, whole);
        QVERIFY(cli(command, QByteArray("a\0b", 3)).err.contains("not text"));
    }

    void piped_text_is_the_same_however_it_was_saved() {
        const QString text = "Der Bürgermeister heißt Jürgen Müller.\n\nUnd die Straße?\n";
        const QString windows = QString(text).replace("\n", "\r\n");
        const auto saved = [&](QStringEncoder::Encoding encoding) -> QByteArray {
            return QStringEncoder(encoding, QStringEncoder::Flag::WriteBom)(windows);
        };
        const QString options = " -m model.gguf --device cpu -n 12 --temp 0";
        for (const QString command : {"run", "chat"}) {
            const QByteArray expected = cli(command + options, text.toUtf8()).out;
            QVERIFY(!expected.isEmpty());
            QCOMPARE(cli(command + options, saved(QStringEncoder::Utf8)).out, expected);
            QCOMPARE(cli(command + options, windows.toLatin1()).out, expected);
        }
        QCOMPARE(cli("run" + options, saved(QStringEncoder::Utf16LE)).out,
                 cli("run" + options, text.toUtf8()).out);
    }

    void a_loop_keeps_its_own_input() {
        const char* loop =
            R"(while read -r line; do "$0" run -m model.gguf -p "$line" -n 1 --json; done)";
        QProcess shell;
        shell.setWorkingDirectory(folder_.path());
        shell.start("sh", {"-c", loop, SPILLWAY_CLI});
        shell.write("a\nb\nc\n");
        QCOMPARE(finish(shell).out.count("stop_reason"), 3);
    }

    void a_file_sets_the_sampling_that_the_options_leave_out() {
        gguf::Writer greedy = random_model();
        greedy.set("general.sampling.temp", 0.0F);
        greedy.write(folder_.filePath("greedy.gguf").toStdString());
        const QString command = "run -m greedy.gguf --device cpu -p Hello -n 12 --seed 1 ";
        QCOMPARE(cli(command).out, run("--temp 0").out);
        QCOMPARE(cli(command + "--temp 0.7").out, run("--seed 1").out);
        QVERIFY(run("--seed 1").out != run("--temp 0").out);
    }

    void thinking_is_switched_where_the_template_has_a_switch() {
        write("switch.jinja", "{{ messages[0].content }}{{ '<think>' if enable_thinking }}");
        const QString options = "--json --seed 1 --template-file switch.jinja --thinking ";
        const QJsonDocument on = run(options + "on").json();
        QCOMPARE(on["reasoning"], on["text"].toString().trimmed());
        QCOMPARE(on["content"], "");
        const QJsonDocument off = run(options + "off").json();
        QCOMPARE(off["content"], off["text"]);
        QVERIFY(run("--thinking on").err.contains("no switch for thinking"));
    }

    void a_trained_model_continues_as_its_author_found() {
        const auto model = outside_data("models/stories260K.gguf");
        const auto story = outside_data("models/stories260K.greedy200.txt");
        if (model.empty() || story.empty()) QSKIP("The outside test data is absent.");
        const Outcome outcome =
            cli(QString(R"(run -m "%1" --raw -p "Once upon a time" --temp 0 -n 196)")
                    .arg(model.c_str()));
        QCOMPARE("Once upon a time" + outcome.out, contents(story.c_str()).trimmed() + "\n");
    }

    void run_streams_the_text_that_json_reports() {
        const Outcome plain = run("--temp 0");
        const QJsonDocument reply = run("--temp 0 --json").json();
        QCOMPARE(plain.err, "");
        QCOMPARE(plain.out, reply["text"].toString().toUtf8() + '\n');
        QCOMPARE(reply["tokens"].toArray().size(), 12);
        QCOMPARE(reply["stop_reason"], "token_limit");
        QCOMPARE(reply["placement"]["resident_layers"], 4);
        QCOMPARE(reply["placement"]["disk_bytes"], 0);
    }

    void verbose_logs_to_standard_error_only() {
        const Outcome verbose = run("--temp 0 --verbose");
        QCOMPARE(verbose.out, run("--temp 0").out);
        QVERIFY(!verbose.err.isEmpty());
    }

    void the_seed_decides_the_reply() {
        QCOMPARE(run("--temp 2 --seed 5").out, run("--temp 2 --seed 5").out);
        QVERIFY(run("--temp 2 --seed 5").out != run("--temp 2 --seed 6").out);
    }

    void a_reply_ends_before_any_stop_string() {
        const QString whole = run("--temp 0 --json").json()["text"].toString();
        const QString stop = whole.split(' ', Qt::SkipEmptyParts).at(3);
        const QJsonDocument cut = run("--temp 0 --json --stop [e,a] --stop " + stop).json();
        QCOMPARE(cut["text"], whole.left(whole.indexOf(stop)));
        QCOMPARE(cut["stop_reason"], "stop_string");
    }

    void a_template_file_and_a_system_prompt_shape_the_prompt() {
        write("join.jinja", "{% for m in messages %}{{ m.content }}.{% endfor %}");
        QCOMPARE(run("--temp 0 --template-file join.jinja --system Well").out.trimmed(),
                 cli("run -m model.gguf --device cpu -n 12 --temp 0 --raw -p Well.Hello.")
                     .out.trimmed());
    }

    void ctrl_c_ends_a_reply_and_not_the_chat() {
        write_model("long.gguf", {.context = 32768});
        QProcess process;
        start(process, "chat -m long.gguf --device cpu -c 32768 --temp 0");
        for (int turn = 0; turn < 2; ++turn) {
            process.write("Hello\n");
            QVERIFY(process.waitForReadyRead(patience_ms));
            QCOMPARE(kill(static_cast<pid_t>(process.processId()), SIGINT), 0);
            while (!process.readAllStandardOutput().endsWith('\n')) {
                QVERIFY(process.waitForReadyRead(patience_ms));
            }
        }
        const Outcome outcome = finish(process);
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.err, "");
    }

    void chat_remembers_earlier_turns() {
        const Outcome chat =
            cli("chat -m model.gguf --device cpu -n 12 --temp 0", "Hello\n\nHello\n");
        const QByteArrayList replies = chat.out.split('\n');
        QCOMPARE(replies.size(), 3);
        QCOMPARE(replies[0] + '\n', run("--temp 0").out);
        QVERIFY(replies[1] != replies[0]);
    }

    void attached_documents_are_given_whole_or_in_passages() {
        std::vector<std::vector<std::string>> pages(9,
                                                    std::vector<std::string>(9, "Sparrows sit."));
        pages[6] = {"The heron nests in March."};
        write_bytes(folder_.filePath("b.pdf").toStdString(), pdf_with(pages));
        write_bytes(folder_.filePath("n.txt").toStdString(), "Feed the heron.");
        QCOMPARE(cli("passages --attach b.pdf --attach n.txt -p \"heron nest\" --top 2 --json").out,
                 R"([{"text":"The heron nests in March.","file":"b.pdf","page":7},)"
                 R"({"text":"Feed the heron.","file":"n.txt","page":null}])"
                 "\n");
        const Outcome whole = run("--attach n.txt --json");
        QVERIFY(whole.err.contains("given n.txt whole"));
        QVERIFY(whole.json()["prompt_tokens"].toInt() >
                run("--json").json()["prompt_tokens"].toInt());
        const Outcome searched = run("--attach b.pdf -c 512");
        QVERIFY(searched.status == 0 && searched.err.contains("b.pdf did not fit"));
        QVERIFY(run("--attach model.gguf").err.contains("model.gguf is a binary file"));
    }

    void a_picture_is_attached_for_a_model_that_sees() {
        write_bytes(folder_.filePath("a.png").toStdString(), sample_picture(9, 9));
        QVERIFY(cli("chat -m model.gguf --device cpu --attach a.png").err.contains("cannot see"));
        write_seeing_model(folder_.filePath("seeing").toStdString());
        const auto prompt_tokens = [&](const char* more) {
            return cli(QString("run -m seeing/gemma3.gguf --device cpu -p ba -n 1 --json") + more)
                .json()["prompt_tokens"]
                .toInt();
        };
        // 16 for the picture, two marks and four line ends.
        QCOMPARE(prompt_tokens(" --attach a.png") - prompt_tokens(""), 22);
    }
};

QTEST_GUILESS_MAIN(RunTest)
#include "run_test.moc"

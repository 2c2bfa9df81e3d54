// The command line, and the commands that only look at a model.
#include <QDir>

#include "cli_fixture.h"

using namespace spillway;
using namespace spillway::testing;

class CliTest : public CliFixture {
    Q_OBJECT

private Q_SLOTS:
    void help_names_every_command() {
        const Outcome help = cli("--help");
        QCOMPARE(help.status, 0);
        for (const char* command : {"run", "chat", "info", "tokenize", "template", "logits",
                                    "perplexity", "bench", "probe", "serve"}) {
            QVERIFY2(help.out.contains(QByteArray("\n  ") + command), command);
        }
    }

    void llama_cpps_spellings_are_taken() {
        const QString command = "run -m model.gguf --device cpu --json -p -ngl -t 1 ";
        const QJsonDocument few = cli(command + "-ngl 1 --n-predict 5 -md model.gguf").json();
        QCOMPARE(few["placement"]["resident_layers"], 1);
        QCOMPARE(few["tokens"].toArray().size(), 5);
        const QJsonDocument all = cli(command + "-ngl 99 -n -1 --ctx-size 64 --seed 1").json();
        QCOMPARE(all["placement"]["resident_layers"], 4);
        QCOMPARE(all["stop_reason"], "context_full");
    }

    void the_library_is_listed_and_its_models_are_known_by_name() {
        QVERIFY(QDir(folder_.path()).mkpath("home/spillway/models"));
        write_model("home/spillway/models/a.gguf", {.name = "Twin"});
        write_model("elsewhere.gguf", {.layers = 2, .name = "Twin"});
        write("home/spillway/settings.json",
              "{\"models\": {\"" + folder_.filePath("elsewhere.gguf").toUtf8() + "\": {}}}");
        for (const char* shard : {"1", "2"})
            write(QString("home/spillway/models/b-0000%1-of-00002.gguf").arg(shard), "GGUF");
        const QJsonArray listed = cli("list --json").json().array();
        QCOMPARE(listed.size(), 3);
        QCOMPARE(listed[1]["name"], "Twin");
        QVERIFY(listed[2]["refusal"].toString().contains("incomplete"));
        QCOMPARE(cli("info --device cpu --json -m Elsewhere").json()["layers"], 2);
        QCOMPARE(run("--draft-model Elsewhere").status, 0);
        QVERIFY(cli("info -m twin").err.contains("several models named twin"));
    }

    void a_refusal_is_one_line_that_names_the_cause_data() {
        QTest::addColumn<int>("status");
        QTest::addColumn<QByteArray>("cause");
        const auto add = [](const char* command_line, int status, const QByteArray& cause) {
            QTest::newRow(command_line) << status << cause;
        };
        add(" ", 2, "command");
        add("srve", 2, "'srve' is unknown; the nearest is 'serve'");
        add("run -m model.gguf", 2, "--prompt");
        add("run -p Hi", 2, "--model");
        add("run -m model.gguf -p Hi --temp nan", 2, "--temp");
        add("run -m model.gguf -p Hi --top-p 1.5", 2, "--top-p");
        add("run -m model.gguf -p Hi --seed -1", 2, "--seed");
        add("run -m model.gguf -p Hi --raw --system Hi", 2, "--system");
        add("info -m model.gguf --vram-budget lots", 2, "--vram-budget");
        add("info -m model.gguf --resident-layers -3", 2, "--resident-layers");
        add("info -m model.gguf --device tpu", 2, "--device");
        add("info -m model.gguf --device cuda:-1", 2, "cuda:N");
        add("logits -m model.gguf --tokens 1,,2 -o out", 2, "--tokens");
        add("logits -m model.gguf --tokens 1 -o ./model.gguf", 2, "overwrite");
        add("template --messages chat.json", 2, "--template-file");
        add("serve -m model.gguf --port 70000", 2, "--port");
        add("serve -m model.gguf --host 0.0.0.0", 1, "needs a key");
        add("probe --io fast", 2, "--io");
        add("info -m model.gguf --device cpu --io gds", 1, "runs on the CPU");
        add("run -m absent.gguf -p Hi", 1, "absent.gguf");
        add("info -m page.gguf", 1, "web page");
        add("tokenize -m model.gguf -f absent.txt", 1, "absent.txt");
        add("tokenize -m model.gguf -f .", 1, "directory");
        add("logits -m model.gguf --device cpu --tokens 99999 -o out", 1, "99999");
        add("logits -m model.gguf --device cpu --tokens 1 -o absent/out", 1, "absent/out");
        add("run -m model.gguf --device cpu -p Hi --ram-budget 1K", 1, "RAM");
    }

    void a_refusal_is_one_line_that_names_the_cause() {
        QFETCH(int, status);
        QFETCH(QByteArray, cause);
        const Outcome outcome = cli(QTest::currentDataTag());
        QCOMPARE(outcome.status, status);
        QCOMPARE(outcome.out, "");
        QVERIFY2(outcome.err.contains(cause) && outcome.err.count('\n') == 1, outcome.err);
    }

    void info_reports_the_file_and_binary_budgets() {
        const QJsonDocument info =
            cli("info -m model.gguf --device cpu --json -c 128 --resident-layers 1 "
                "--vram-budget 1.5G --ram-budget 300M")
                .json();
        QCOMPARE(info["name"], "Random model");
        QCOMPARE(info["file_bytes"].toInteger(), QFile(folder_.filePath("model.gguf")).size());
        QCOMPARE(info["context_tokens"], 128);
        QCOMPARE(info["placement"]["resident_layers"], 1);
        QCOMPARE(info["vram"]["budget_bytes"], 3 << 29);
        QCOMPARE(info["ram"]["budget_bytes"], 300 << 20);
    }

    void a_name_cannot_command_the_terminal() {
        write_model("sly.gguf", {.layers = 1, .name = "A\x1b[2J\nZ\u009bé"});
        QVERIFY(cli("info -m sly.gguf --device cpu").out.contains("A\\x1b[2J\\x0aZ\\u009bé"));
    }

    void tokenize_starts_with_bos_unless_told_not_to() {
        QJsonArray ids = cli("tokenize -m model.gguf -f text.txt --no-bos").json().array();
        QVERIFY(!ids.isEmpty());
        ids.prepend(1);
        QCOMPARE(cli("tokenize -m model.gguf -f text.txt").json().array(), ids);
    }

    void template_prints_the_prompt_exactly() {
        write("own.jinja", "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}");
        QCOMPARE(cli("template --template-file own.jinja --messages chat.json").out, "<s>Hi</s>");
        QCOMPARE(cli("template -m model.gguf --messages chat.json").out,
                 "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
    }
};

QTEST_GUILESS_MAIN(CliTest)
#include "cli_test.moc"

// The commands `logits`, `perplexity`, `bench` and `probe`.
#include "cli_fixture.h"

using namespace spillway;
using namespace spillway::testing;

class MeasuringTest : public CliFixture {
    Q_OBJECT

private Q_SLOTS:
    void logits_are_the_same_bytes_resident_and_streamed() {
        const QString logits = "logits -m model.gguf --device cpu --tokens 1,310,320 ";
        QCOMPARE(cli(logits + "-o resident").status, 0);
        QCOMPARE(cli(logits + "-o streamed --resident-layers 0 --threads 1").status, 0);
        const QByteArray resident = contents(folder_.filePath("resident"));
        QCOMPARE(resident.size(), 3 * vocabulary * 4);
        QCOMPARE(contents(folder_.filePath("streamed")), resident);
    }

    void a_failure_leaves_the_old_output_file() {
        write("earlier", "old");
        QCOMPARE(cli("logits -m page.gguf --tokens 1 -o earlier").status, 1);
        QCOMPARE(contents(folder_.filePath("earlier")), "old");
    }

    void perplexity_scores_the_second_half_of_each_chunk() {
        const QJsonDocument result =
            cli("perplexity -m model.gguf --device cpu -f text.txt -c 32 --chunks 2 --json").json();
        QCOMPARE(result["chunks"], 2);
        QCOMPARE(result["scored_tokens"], 2 * 15);
        QVERIFY(result["perplexity"].toDouble() > 1);
    }

    void perplexity_and_replies_show_what_a_shortcut_did() {
        const auto perplexity = [&](const std::string& shortcut) {
            const std::string command =
                "perplexity -m model.gguf --device cpu -f text.txt -c 32 "
                "--chunks 2 --resident-layers 0 --json " +
                shortcut;
            return cli(command.c_str()).json()["perplexity"].toDouble();
        };
        const double exact = perplexity("--draft off");
        QCOMPARE(perplexity("--skip-threshold 1 --early-exit 1"), exact);
        QVERIFY(perplexity("--skip-threshold 0") != exact);
        QVERIFY(perplexity("--early-exit 0") != exact);
        const QJsonDocument reply =
            cli("run -m model.gguf --device cpu -p Hi -n 3 --early-exit 0 --json").json();
        QCOMPARE(reply["lossy"]["early_exits"], 2);
    }

    void bench_skips_a_phase_of_no_tokens_and_counts_streamed_bytes() {
        const QJsonDocument result = cli("bench -m model.gguf --device cpu -p 0 -n 4 --repeats 2 "
                                         "--resident-layers 0 --trace trace.json --json")
                                         .json();
        QVERIFY(result["prefill_tok_s"].isNull());
        QCOMPARE(result["decode"]["tokens"], 8);
        QCOMPARE(result["decode_tok_s"].toDouble(), 8 / result["decode"]["seconds"].toDouble());
        QVERIFY(result["decode"]["disk"]["bytes"].toInteger() > 0);
        QVERIFY(result["decode"]["upload"]["share_of_ceiling"].isNull());
        QVERIFY(!QJsonDocument::fromJson(contents(folder_.filePath("trace.json"))).isEmpty());
    }

    void bench_and_probe_report_rates_in_words() {
        const QByteArray bench = cli("bench -m model.gguf --device cpu -p 8 -n 0 --repeats 1").out;
        QVERIFY2(bench.contains("Prefill") && !bench.contains("Decode"), bench);
        QVERIFY2(bench.contains(" a token, ") && bench.contains("Peak RSS"), bench);
        const QByteArray probe = cli("probe model.gguf --device cpu").out;
        QVERIFY2(probe.contains("\nRAM ") && probe.contains("GB/s"), probe);
        QVERIFY2(probe.contains("GPUDirect Storage is not used: "), probe);
        QVERIFY(cli("probe model.gguf --device cpu --io pread").out.contains("(pread threads, "));
    }
};

QTEST_GUILESS_MAIN(MeasuringTest)
#include "measuring_test.moc"

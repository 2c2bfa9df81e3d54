// MCP in the real window. The test plays a remote model, and the sample server has the tools.
#include <QJsonArray>

#include "app/desktop/loopback_endpoint.h"
#include "store/chat_export.h"
#include "ui/window_fixture.h"

using namespace spillway;
using namespace spillway::testing;

class ToolUseTest : public QObject, WindowFixture {
    Q_OBJECT

    std::optional<LoopbackEndpoint> model_;
    int answered_ = 0;

    static QByteArray servers(const QByteArray& more = {}) {
        return QByteArray("{'mcpServers': {'sample': {'command': '" SAMPLE_MCP_SERVER "'" + more +
                          "}}}")
            .replace('\'', '"');
    }

    void start_with_tools() {
        write_file(".config/spillway/mcp.json", servers());
        start();
        app().remotes()->add("http://" + model_->host(), {}, "big");
        window_->enter("Add them");
    }

    void await_request() { QTRY_COMPARE_WITH_TIMEOUT(model_->requests, answered_ + 1, slow_ms); }
    void begin_answer() {
        await_request();
        ++answered_;
        model_->begin_stream();
    }
    /// Each call comes in two pieces, as servers stream them.
    void model_calls(const QByteArrayList& tools) {
        begin_answer();
        model_->send_text("Let me see.");
        for (qsizetype index = 0; index < tools.size(); ++index) {
            for (const QByteArray& piece :
                 {QByteArray("'id': 'c', 'function': {'name': '" + tools[index] +
                             "', 'arguments': '{\\'a\\': 40,'}"),
                  QByteArray("'function': {'arguments': '\\'b\\': 2}'}")}) {
                QByteArray event = "data: {'choices': [{'delta': {'tool_calls': [{'index': " +
                                   QByteArray::number(index) + ", " + piece + "}]}}]}\n\n";
                model_->send_chunk(event.replace('\'', '"'));
            }
        }
        model_->end_stream();
    }
    void model_says(const QByteArray& text) {
        begin_answer();
        model_->send_text(text);
        model_->end_stream();
        QTRY_VERIFY(!app().replier()->active());
    }
    QJsonValue last_sent() { return model_->body["messages"].toArray().last(); }

private slots:
    void init() {
        set_up();
        model_.emplace();
        answered_ = 0;
    }
    void cleanup() { window_.reset(); }

    void a_call_waits_for_approval_and_is_stored_with_its_result() {
        start_with_tools();
        model_calls({"add"});
        QCOMPARE(model_->body["tools"][3]["function"]["name"], "odd_name_");
        window_->wait_for("Let the model call add, of sample?");
        QVERIFY(window_->shows("\"a\": 40"));
        QCOMPARE(model_->requests, 1);
        window_->click("Allow");
        model_says("It is 42.");
        QCOMPARE(model_->body["messages"][1]["tool_calls"][0]["function"]["name"], "add");
        QCOMPARE(last_sent()["role"], "tool");
        QCOMPARE(last_sent()["content"], "42");
        QCOMPARE(reply(), "Let me see.\n\nIt is 42.");

        start();
        window_->wait_for("Called add");
        QVERIFY(!window_->find("42"));
        window_->click("Called add");
        window_->wait_for("42");
        QVERIFY(store::export_markdown(chat()).contains("### Tool: add"));
    }

    void approval_is_remembered_for_one_tool_of_one_program() {
        start_with_tools();
        model_calls({"add", "add", "die"});
        window_->click("Always allow this tool");
        window_->wait_for("Let the model call die, of sample?");
        window_->click("Decline");
        model_says("Done.");
        QCOMPARE(last_sent()["content"], "Error: The user declined this call.");

        start();
        window_->click("Regenerate");
        model_calls({"add"});
        model_says("Done again.");
        QCOMPARE(last_sent()["content"], "42");

        QVERIFY(app().toolbox()->save(servers(", 'args': ['other']")));
        window_->click("Regenerate");
        model_calls({"add"});
        window_->wait_for("Allow");
    }

    void a_server_that_dies_fails_one_call_and_the_chat_goes_on() {
        start_with_tools();
        model_calls({"die", "unheard_of", "add"});
        window_->click("Allow");
        window_->wait_for("The call of die failed");
        window_->click("Allow");
        model_says("Done.");
        QVERIFY(model_->body["messages"][2]["content"].toString().contains("Out of cheese"));
        QCOMPARE(model_->body["messages"][3]["content"], "Error: There is no such tool.");
        QCOMPARE(last_sent()["content"], "42");
    }

    void stopping_or_quitting_leaves_no_call_open_and_runs_none_later() {
        start_with_tools();
        model_calls({"ignore", "add"});
        window_->click("Allow");
        window_->wait_for("Running ignore");
        window_->press(Qt::Key_Escape);
        window_->click("Continue");
        model_calls({"add"});
        QCOMPARE(model_->body["messages"][2]["content"], "Error: The call was stopped midway.");
        QCOMPARE(last_sent()["content"], "Error: The call was not run.");
        window_->wait_for("Allow");
        start();
        window_->wait_for("Continue");
        QVERIFY(!window_->find("Called add"));
        window_->click("Continue");
        model_says("Done.");
        QVERIFY(last_sent()["content"].toString().contains("No result was recorded"));
    }

    void a_model_that_only_calls_tools_is_paused() {
        start_with_tools();
        model_calls({"add"});
        window_->click("Always allow this tool");
        for (int round = 1; round < 25; ++round) model_calls({"add"});
        window_->wait_for("Paused after 25 rounds of tool calls.");
    }

    void servers_are_added_and_turned_off_in_the_sheet() {
        start();
        window_->click("tools");
        window_->click("servers");
        window_->type("{");
        window_->click("Save and start");
        QVERIFY(window_->shows("not valid JSON"));
        window_->wait_for("serversText").setProperty("text", QString(servers()));
        window_->click("Save and start");
        window_->wait_for("Does add");
        window_->click("Use sample");
        QVERIFY(app().toolbox()->tools().empty());
        start();
        window_->click("tools");
        window_->wait_for("Off");
    }

    void a_local_model_is_told_of_the_tools() {
        start_with_model();
        QVERIFY(app().toolbox()->save(servers()));
        window_->enter("Hello");
        // The word and the template alone are a few dozen tokens.
        const QRegularExpression hundreds("Reading (\\d{3}|\\d,\\d{3}) tokens");
        bool was_long = false;
        connect(app().replier(), &desktop::Replier::statusChanged, app().replier(),
                [&] { was_long = was_long || app().replier()->status().contains(hundreds); });
        QTRY_VERIFY_WITH_TIMEOUT(was_long, slow_ms);
        window_.reset();
    }
};

QTEST_MAIN(ToolUseTest)
#include "tool_use_test.moc"

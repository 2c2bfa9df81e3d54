// What can be done with one message, in the real window: finding, copying and deleting it.
#include <QClipboard>
#include <QQuickTextDocument>
#include <QTextBlock>

#include "spillway/tools.h"
#include "ui/window_fixture.h"

using namespace spillway;
using namespace spillway::testing;

class MessagesTest : public QObject, WindowFixture {
    Q_OBJECT

    /// The user's and the assistant's in turn.
    static store::Chat chat_of(const QStringList& texts) {
        store::Chat made{.header = {.id = store::new_id(), .title = "Sample"}};
        for (const QString& text : texts) {
            made.add(
                {.parent = made.header.leaf,
                 .role = made.messages.size() % 2 == 0 ? store::Role::User : store::Role::Assistant,
                 .parts = parse_reply(text.toStdString())});
        }
        return made;
    }

    void open(const store::Chat& stored) {
        open_store().save_whole({stored});
        start();
        window_->click("Sample");
        QTRY_COMPARE(chat().header.id, stored.header.id);
    }

    QStringList branch() {
        QStringList texts;
        for (const store::ChatMessage* message : chat().branch(chat().header.leaf))
            texts << message->text();
        return texts;
    }

    /// The marked words that lie within the transcript's frame.
    QStringList marks_in_sight() {
        const QQuickItem& list = window_->wait_for("transcript");
        QStringList words;
        for (QList<QQuickItem*> items = list.childItems(); !items.isEmpty();) {
            QQuickItem* item = items.takeLast();
            items += item->childItems();
            const auto* document = item->property("textDocument").value<QQuickTextDocument*>();
            if (document == nullptr) continue;
            for (QTextBlock block = document->textDocument()->begin(); block.isValid();
                 block = block.next()) {
                for (const QTextLayout::FormatRange& range : block.layout()->formats()) {
                    QRectF at;
                    QMetaObject::invokeMethod(item, "positionToRectangle", Q_RETURN_ARG(QRectF, at),
                                              Q_ARG(int, block.position() + range.start));
                    if (list.contains(item->mapToItem(&list, at.center())))
                        words << block.text().mid(range.start, range.length);
                }
            }
        }
        return words;
    }

    void open_menu_on(const QString& text) {
        QTest::mouseClick(&window_->view(), Qt::RightButton, {}, window_->point_on(text, 0.02));
    }

    void search_and_open(const QString& words) {
        window_->press(Qt::Key_F, Qt::ControlModifier);
        window_->type(words);
        window_->wait_for("Results");
        // The list may still be that of the word's first letters.
        QTest::qWait(200);
        window_->press(Qt::Key_Return);
    }

private slots:
    void init() { set_up(); }
    void cleanup() { window_.reset(); }

    void a_deleted_message_leaves_the_rest_and_the_search_and_can_be_brought_back() {
        open(chat_of({"One", "Two", "Secret", "Four"}));
        open_menu_on("Secret");
        window_->click("Delete");
        QCOMPARE(branch(), QStringList({"One", "Two", "Four"}));
        QTRY_VERIFY(open_store().search("Secret").isEmpty());
        window_->click("Undo");
        QCOMPARE(branch(), QStringList({"One", "Two", "Secret", "Four"}));
        window_->click("Delete the message");
        start();
        QTRY_COMPARE(branch().size(), 3);
        QCOMPARE(chat().messages.size(), 3U);
    }

    void a_deleted_version_takes_what_followed_and_shows_the_other() {
        store::Chat stored = chat_of({"One", "Two"});
        stored.add({.parent = stored.add({.parts = store::text_parts("Uno")}).id,
                    .role = store::Role::Assistant,
                    .parts = store::text_parts("Dos")});
        open(stored);
        window_->click("Delete the message");
        QCOMPARE(branch(), QStringList({"One", "Two"}));
        window_->click("Undo");
        QCOMPARE(branch(), QStringList({"Uno", "Dos"}));
        for (int message = 0; message < 2; ++message) window_->click("Delete the message");
        window_->click("Delete the reply");
        QVERIFY(app().conversation()->empty());
    }

    void a_search_jumps_to_the_hit_and_marks_it() {
        QStringList texts(60, QString("Filler.\n\n").repeated(8));
        texts[21] = QString("- A line\n").repeated(200) + "- The **Café** opens, not the decafe";
        open(chat_of(texts));
        search_and_open("cafe");
        QTRY_COMPARE(marks_in_sight(), QStringList("Café"));
        window_->press(Qt::Key_F, Qt::ControlModifier);
        window_->press(Qt::Key_Escape);
        QTRY_COMPARE(marks_in_sight(), QStringList());
    }

    void a_search_opens_the_version_and_the_reasoning_that_have_the_hit() {
        store::Chat stored = chat_of({"One", "<think>Of 東京都, surely</think>Two"});
        stored.add({.parts = store::text_parts("Uno")});
        open(stored);
        search_and_open("京都");
        QTRY_COMPARE(marks_in_sight(), QStringList("京都"));
    }

    void a_wide_table_scrolls_sideways_with_its_words_whole() {
        const QString word = "Donaudampfschifffahrt";
        open(chat_of({"Table", ("|" + word).repeated(8) + '\n' + QString("|-").repeated(8)}));
        window_->view().resize(800, 600);
        const QQuickItem& view = window_->wait_for("table");
        QVERIFY(view.property("contentWidth").toDouble() > 2 * view.width());
        QVERIFY(view.height() < 100);
    }

    void a_formula_is_a_picture_that_is_copied_as_its_latex() {
        open(chat_of({"Half?", "Take $\\frac{1}{2}x$ of it"}));
        QQuickItem& words = window_->wait_for("prose");
        QVERIFY(words.property("text").toString().contains("data:image/png"));
        words.forceActiveFocus();
        window_->press(Qt::Key_A, Qt::ControlModifier);
        window_->press(Qt::Key_C, Qt::ControlModifier);
        QCOMPARE(QGuiApplication::clipboard()->text(), "Take $\\frac{1}{2}x$ of it");
    }

    void a_long_paste_becomes_an_attachment_by_key_or_by_menu() {
        start();
        QGuiApplication::clipboard()->setText("Short");
        window_->press(Qt::Key_V, Qt::ControlModifier);
        QGuiApplication::clipboard()->setText(QString("A line\r\n").repeated(2000));
        window_->press(Qt::Key_V, Qt::ControlModifier);
        window_->click("composer", Qt::RightButton);
        window_->click("Paste");
        QCOMPARE(chat().header.draft, "Short");
        QCOMPARE(app().conversation()->attachment_names(),
                 QStringList({"Pasted text", "Pasted text 2"}));
        QCOMPARE(chat().header.draft_attachments[1].text, QString("A line\n").repeated(2000));
        QGuiApplication::clipboard()->setText(QString(8'000'001, 'a'));
        window_->click("composer");
        window_->press(Qt::Key_V, Qt::ControlModifier);
        window_->wait_for("A paste can have at most 8,000,000 characters.");
    }

    void a_huge_stored_draft_opens_as_an_attachment() {
        const QString text = QString("word ").repeated(100'000);
        open_store().save({.draft = text});
        start();
        window_->wait_for("Pasted text");
        QVERIFY(chat().header.draft.isEmpty() && chat().header.draft_attachments[0].text == text);
    }

    void an_attachment_shows_its_tokens_and_leaves_the_focus_in_the_composer() {
        start_with_model();
        const QByteArray text = "Some notes about nothing much";
        const QString tokens =
            QString("%1 tokens")
                .arg(tokenize(app().session()->model().path, text.toStdString(), false).size());
        window_->click("Attach a document or a picture");
        window_->choose_file(write_file("notes.txt", text));
        window_->wait_for(tokens);
        QTRY_VERIFY(window_->wait_for("composerText").hasActiveFocus());
        send_and_stop("Read");
        window_->wait_for(tokens);
    }

    void a_chat_longer_than_the_first_context_is_read_whole() {
        open(chat_of({QString("#").repeated(4200), "Seen"}));
        const QString model = write_file("small.gguf", {});
        write_random_model(model.toStdString(), {.layers = 1, .context = 8192});
        window_->drop({model});
        window_->wait_for("1 of 1");
        window_->click("composer");
        std::optional<ReplyStats> stats;
        const QObject listener;
        connect(&app().link(), &desktop::EngineLink::received, &listener,
                [&](const Event& happened) {
                    if (const auto* end = std::get_if<event::Finished>(&happened))
                        stats = end->stats;
                });
        send_and_stop("More");
        QTRY_VERIFY_WITH_TIMEOUT(stats, slow_ms);
        QVERIFY(stats->prompt_tokens > 4200 && stats->dropped_messages == 0);
        QCOMPARE(app().session()->max_context_tokens(), 8192);
    }

    void two_chats_share_the_model_and_deleting_one_deletes_its_kept_prompt() {
        start({.model = write_model("m.gguf", "Random model", 4096).toStdString(),
               .parallel = 2,
               .prompt_cache = home_->path("prompts").toStdString()});
        window_->wait_for("4 of 4");
        const auto kept_bytes = [folder = app().session()->options().prompt_cache] {
            return prompt_cache_bytes(folder);
        };
        const auto ask = [this](QChar letter) {
            app().conversation()->startNew();
            app().conversation()->set_draft(QString(300, letter));
            app().conversation()->send();
            return chat().header.id;
        };
        const store::Id first = ask('#');
        ask('%');
        stop_after();
        QVERIFY(app().replier()->reply_in(first) != nullptr);
        app().conversation()->open(first);
        stop_after();
        QTRY_VERIFY_WITH_TIMEOUT(kept_bytes() > 0, slow_ms);
        QTRY_COMPARE(app().chats()->rows()->rowCount(), 2);
        for (const int row : {1, 0}) app().chats()->remove(row);
        window_.reset();
        QCOMPARE(kept_bytes(), 0U);
    }

    void context_menus_copy_and_paste() {
        open(chat_of({"A question", "An answer"}));
        QMetaObject::invokeMethod(&window_->wait_for("A question"), "select", Q_ARG(int, 2),
                                  Q_ARG(int, 7));
        open_menu_on("A question");
        window_->click("Copy the selection");
        QCOMPARE(QGuiApplication::clipboard()->text(), "quest");
        window_->click("composer", Qt::RightButton);
        window_->click("Paste");
        QCOMPARE(app().conversation()->draft(), "quest");
        QTRY_VERIFY(window_->wait_for("composerText").hasActiveFocus());
        window_->press(Qt::Key_Left, Qt::ShiftModifier);
        window_->click("composer", Qt::RightButton);
        window_->click("Cut");
        QCOMPARE(app().conversation()->draft(), "ques");
    }

    void copying_and_the_windows_keys_work_after_a_click_on_a_message() {
        open(chat_of({"Is the Nile long?", "It is."}));
        QTest::mouseClick(&window_->view(), Qt::LeftButton, {},
                          window_->point_on("Is the Nile long?", 0.05));
        QVERIFY(window_->wait_for("Is the Nile long?").hasActiveFocus());
        window_->press(Qt::Key_A, Qt::ControlModifier);
        window_->press(Qt::Key_C, Qt::ControlModifier);
        QCOMPARE(QGuiApplication::clipboard()->text(), "Is the Nile long?");
        window_->press(Qt::Key_N, Qt::ControlModifier);
        QTRY_VERIFY(branch().isEmpty());
    }
};

QTEST_MAIN(MessagesTest)
#include "messages_test.moc"

#include <QStringEncoder>
#include <QTemporaryDir>
#include <QTest>

#include "app/documents/xquad.h"
#include "documents/briefing.h"
#include "documents/passages.h"
#include "documents/reader_process.h"
#include "documents/reading.h"
#include "fuzz/document_properties.h"
#include "spillway/error.h"
#include "support/mutation.h"
#include "support/outside_data.h"
#include "support/random_model.h"
#include "support/sample_pdf.h"

using namespace spillway;
using namespace spillway::documents;
namespace fs = std::filesystem;

namespace {

QString q(const std::string& text) {
    return QString::fromStdString(text);
}

std::string from_hex(const char* hex) {
    return QByteArray::fromHex(hex).toStdString();
}

QString failure_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return "no failure";
}

const std::string word_body =
    "<w:document xmlns:w='w' xmlns:mc='mc'><w:body>"
    "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Caf</w:t></w:r><w:r><w:t>é &amp;</w:t>"
    "<w:t xml:space='preserve'> </w:t><w:t>tea</w:t><w:tab/><w:t>5</w:t><w:br/></w:r>"
    "<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>new</w:t></w:r></w:ins>"
    "<w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom><w:instrText>PAGE</w:instrText>"
    "<mc:Choice><w:t>!</w:t></mc:Choice><mc:Fallback><w:t>!</w:t></mc:Fallback>"
    "<w:footnoteReference w:id='2'/></w:p><w:p/>"
    "<w:tbl><w:tr><w:tc><w:p/></w:tc><w:tc><w:p><w:t>a</w:t></w:p><w:p><w:t>b</w:t></w:p></w:tc>"
    "</w:tr><w:tr><w:tc><w:p><w:t>c</w:t></w:p></w:tc><w:tc><w:p/></w:tc></w:tr></w:tbl>"
    "</w:body></w:document>";

/// Ten pages, of which only the seventh has a heron.
Document bird_book() {
    Document book{.name = "birds.pdf", .pages = 10};
    for (int page = 1; page <= book.pages; ++page) {
        for (int line = 0; line < 20; ++line) book.text += "Sparrows sit on the old wall. ";
        book.text += page == 7 ? "The heron nests in March." : "";
        book.text += page < book.pages ? "\f" : "";
    }
    return book;
}

}  // namespace

class DocumentsTest : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;

    fs::path saved(const std::string& name, const std::string& bytes) {
        const fs::path path = folder_.filePath(q(name)).toStdString();
        fs::create_directories(path.parent_path());
        testing::write_bytes(path, bytes);
        return path;
    }
    QString text_of(const std::string& name, const std::string& bytes) {
        return q(read_attachment(saved(name, bytes)).documents.at(0).text);
    }
    QString refusal_of(const std::string& name, const std::string& bytes) {
        return failure_of([&] { text_of(name, bytes); });
    }

private Q_SLOTS:
    void text_is_read_in_each_encoding_and_line_end() {
        for (const char* hex : {"c3a90a62", "efbbbfc3a90d0a62", "e90d62", "fffee9000d000a006200",
                                "feff00e9000a0062"}) {
            QCOMPARE(text_of("a.txt", from_hex(hex)), "é\nb");
        }
        const QString prose = "It is the last of the tests that the team has to run in the café";
        for (const auto encoding : {QStringEncoder::Utf8, QStringEncoder::Latin1,
                                    QStringEncoder::Utf16LE, QStringEncoder::Utf16BE}) {
            for (const QString& text : {prose, prose + ".\n", QString("café = 1\n")}) {
                const QByteArray bytes = QStringEncoder(encoding)(text);
                QCOMPARE(text_of("a.txt", bytes.toStdString()), text);
            }
        }
        QCOMPARE(text_of("a.txt", "Annul\xe9"), "Annulé");
        QCOMPARE(text_of("a.txt", "1;878 \x80\n2;662 \x80\n"), "1;878 €\n2;662 €\n");
        QCOMPARE(text_of("a.txt", "    Q_OBJECT"), "    Q_OBJECT");
        QCOMPARE(text_of("a.txt", "\x93\x80 5\x94"), "“€ 5”");
        QCOMPARE(text_of("a.txt", std::string("東京都は").substr(0, 11)), "東京都\uFFFD");
        QCOMPARE(text_of("a.txt", from_hex("938c8b9e82cd93fa967b82cc8ef1937382c582b781428da193fa"
                                           "82cd82a282a293568b4382c582b782cb8142")),
                 "東京は日本の首都です。今日はいい天気ですね。");
        QCOMPARE(
            text_of("a.txt", from_hex("1b2442456c357e244f467c4b5c244e3c7345542447243921231b2842")),
            "東京は日本の首都です。");
        QCOMPARE(text_of("a.txt", from_hex("b1b1bea9cac7d6d0b9fab5c4cad7b6bca3acd2b2cac7d2bbb8f6"
                                           "d3d0badcb6e0c8cbb5c4b4f3b3c7cad0a1a3")),
                 "北京是中国的首都，也是一个有很多人的大城市。");
        QCOMPARE(text_of("a.txt", from_hex("cceef1eae2e0209720f1f2eeebe8f6e020d0eef1f1e8e82c20e8"
                                           "20fdf2ee20eef7e5edfc20e1eeebfcf8eee920e3eef0eee42e")),
                 "Москва — столица России, и это очень большой город.");
    }

    void what_cannot_be_read_is_refused_by_cause() {
        const std::string pdf = testing::pdf_with({{"Hello"}});
        const std::string docx = testing::docx_with(word_body);
        for (const auto& [name, bytes, cause] : std::vector<std::array<std::string, 3>>{
                 {"a.bin", std::string(201, 'a') + '\0', "a.bin is a binary file"},
                 {"a.pdf", testing::pdf_with({{}, {}}), "If it is a scan"},
                 {"a.pdf", pdf.substr(0, 40), "damaged or incomplete PDF"},
                 {"a.pdf", "<html>Not found</html>", "not what its name says"},
                 {"a.docx", docx.substr(0, docx.size() / 2), "damaged or incomplete"},
                 {"a.docx", testing::docx_with(word_body.substr(0, 300)), "damaged or incomplete"},
                 {"a.docx", from_hex("d0cf11e0a1b11ae1"), "password"},
                 {"a.zip", testing::docx_with("", {{"_rels/.rels", "<a/>"}}), "is an archive"},
                 {"a.html", "<script>1</script>", "has no text"}}) {
            const QString refusal = refusal_of(name, bytes);
            QVERIFY2(refusal.contains(q(cause)), qPrintable(refusal));
        }
        const fs::path large = saved("large.txt", std::string(2000, 'a'));
        fs::resize_file(large, 65 << 20);
        QVERIFY(failure_of([&] { read_attachment(large); }).contains("limit of 64 MiB"));
        QVERIFY(
            failure_of([&] { read_text_file("/dev/zero", 1 << 20); }).contains("limit of 1 MiB"));
    }

    void a_parser_that_crashes_or_hangs_takes_nothing_with_it() {
        const fs::path reader = saved("reader", "#!/bin/sh\nkill -SEGV $$\n");
        fs::permissions(reader, fs::perms::owner_all);
        QCOMPARE(failure_of([&] { parse_apart("a.pdf", "%PDF-", "pdf", {}, reader); }),
                 "a.pdf cannot be read: its parser crashed on it.");
        saved("reader", "#!/bin/sh\nexec sleep 600\n");
        std::stop_source stop;
        stop.request_stop();
        QVERIFY_THROWS_EXCEPTION(Watch::Stopped, parse_apart("a.pdf", "%PDF-", "pdf",
                                                             {.stop = stop.get_token()}, reader));
    }

    void a_pdf_keeps_its_pages_and_tells_of_those_without_text() {
        int reported = 0;
        const Reading reading =
            read_attachment(saved("no extension", testing::pdf_with({{"One"}, {}, {"Three"}})),
                            {[&](const std::string&, int done, int) { reported = done; }});
        QVERIFY(reading.documents == (std::vector<Document>{{"no extension", "One\f\fThree", 3}}));
        QCOMPARE(reported, 3);
        QVERIFY(q(reading.warnings.at(0)).contains("no text on 1 of its 3 pages"));
    }

    void published_pdfs_are_read_in_order_or_refused() {
        const fs::path samples = testing::outside_data("documents");
        if (samples.empty()) QSKIP("No outside test data");
        const auto read = [&](const char* name) {
            return read_attachment(samples / name).documents;
        };
        QCOMPARE(read("pdflatex-4-pages.pdf").at(0).pages, 4);
        QVERIFY(q(read("google-doc-document.pdf").at(0).text).contains("Beautiful is better than"));
        QVERIFY(q(read("multicolumn.pdf").at(0).text)
                    .simplified()
                    .contains("Ut purus elit, vestibulum ut, placerat ac"));
        QVERIFY(failure_of([&] { read("libreoffice-writer-password.pdf"); }).contains("password"));
        QVERIFY(failure_of([&] { read("grayscale-image.pdf"); }).contains("scan"));
    }

    void word_and_web_documents_give_what_a_reader_sees() {
        const std::string notes =
            "<n><footnote type='separator' id='0'><p/></footnote>"
            "<footnote id='2'><p><t> Note</t></p></footnote></n>";
        QCOMPARE(text_of("a.docx", testing::docx_with(word_body, {{"word/footnotes.xml", notes}})),
                 "Café & tea\t5\nnew![^f2]\n\n| | a b |\n| c | |\n\n[^f2]: Note");
        QCOMPARE(text_of("a.HTM",
                         "<meta charset=latin1><title>T</title><style>p {}</style><p>Caf&eacute;\n"
                         "  <b>é</b>s<!-- no --><p hidden>no</p><ul><li>a<li>b</ul><pre>x\n y</pre>"
                         "<table><tr><td>1<td><tr><td><p>2<td>3</table>"),
                 "T\n\nCafé és\n\n- a\n- b\n\nx\n y\n\n| 1 | |\n| 2 | 3 |");
        QCOMPARE(text_of("a.html", QByteArray("<div>").repeated(5000).toStdString() + "deep"),
                 "deep");
    }

    void a_damaged_docx_is_refused_or_read_soundly() {
        std::mt19937 random(1);
        const std::string sound = testing::docx_with(word_body);
        int read = 0;
        for (int round = 0; round < 1000; ++round) {
            read += testing::check_docx(testing::mutated(sound, random));
            read += testing::check_docx(testing::docx_with(testing::mutated(word_body, random)));
        }
        QVERIFY(read > 50 && read < 1950);
    }

    void a_folder_gives_its_documents_and_tells_what_it_left_out() {
        saved("papers/.git/config", "hidden");
        saved("papers/b.txt", "B");
        saved("papers/old/a.pdf", testing::pdf_with({{"A"}}));
        const fs::path folder = saved("papers/c.bin", from_hex("000102")).parent_path();
        fs::create_directory_symlink(folder, folder / "loop");
        const Reading reading = read_attachment(folder / "");
        QVERIFY(reading.documents ==
                (std::vector<Document>{{"papers/b.txt", "B", 0, "papers"},
                                       {"papers/old/a.pdf", "A", 1, "papers"}}));
        QVERIFY(q(reading.warnings.at(0)).contains("1 of 3 files. papers/c.bin is a binary file"));
    }

    void passages_leave_nothing_out_of_any_text() {
        const std::vector<std::string> pieces{"word", " ", ". ", "\n", "\n\n", "語", "。", "😀"};
        std::mt19937 random(2);
        for (int round = 0; round < 200; ++round) {
            const size_t kinds = 1 + random() % pieces.size();
            const size_t first = random();
            std::string text;
            while (text.size() < 6000) text += pieces[(first + random() % kinds) % pieces.size()];
            testing::check_passages(text);
        }
        const std::string paragraph(700, 'a');
        QVERIFY(cut_into_passages({"a", paragraph + "\n\n" + paragraph + "\fb", 2}) ==
                (std::vector<Passage>{{"a", 1, paragraph}, {"a", 1, paragraph}, {"a", 2, "b"}}));
    }

    void a_question_finds_its_page_in_any_script() {
        const std::vector<std::pair<std::string, std::string>> pages{
            {"Nothing here.", "?! \"*"},
            {"The ﬁnal CAFÉS closed.", "\"finally\" NOT cafe*"},
            {"東京は日本の首都です。", "日本の首都はどこ"},
            {"กรุงเทพเป็นเมืองหลวงของไทย", "เมืองหลวงคือ"},
            {"서울은 한국의 수도이다.", "수도가 어디"},
            {"दिल्ली भारत की राजधानी है।", "राजधानी क्या"},
            {"هَذَا كِتَابٌ جديد", "كتاب"},
            {"Москва — столица.", "СТОЛИЦА"}};
        Document book{.name = "a", .pages = static_cast<int>(pages.size())};
        for (const auto& [text, question] : pages) book.text += text + '\f';
        PassageIndex index(std::vector<const Document*>{&book}, {}, {});
        for (const auto& [text, question] : pages)
            QCOMPARE(q(index.best(question, 3, {}).at(0).text), q(text));
    }

    void meaning_finds_what_shares_no_word() {
        const Document book = bird_book();
        const Embed embed = [](std::string_view text, bool is_question) {
            const bool wades = text.find(is_question ? "wader" : "heron") != text.npos;
            return wades ? std::vector<float>{1, 0} : std::vector<float>{0, 1};
        };
        PassageIndex index(std::vector{&book}, embed, {});
        QCOMPARE(index.best("Which wader?", 1, {}).at(0).page, 7);
    }

    void answers_to_xquad_are_in_the_first_five_passages() {
        const fs::path samples = testing::outside_data("documents");
        if (samples.empty()) QSKIP("No outside test data");
        QVERIFY(testing::share_answered(samples / "xquad.en.json", "\n\n") >= 0.97);
        QVERIFY(testing::share_answered(samples / "xquad.zh.json", "\n\n") >= 0.95);
    }

    void what_fits_is_whole_and_stays_a_prefix() {
        std::vector<Turn> chat{{{"user", "When do herons nest?"}, {bird_book()}}};
        Briefer briefer;
        const Briefing first = briefer.brief(chat, {.context_tokens = 4096});
        QVERIFY(first.whole == std::vector<std::string>{"birds.pdf"} && first.passages.empty());
        QVERIFY(q(first.messages[0].content).contains("\n[birds.pdf, page 7]\nSparrows"));
        chat.push_back({{"assistant", "In March [birds.pdf, page 7], [birds.pdf, page 11]."}});
        chat.push_back({{"user", "And sparrows?"}});
        QCOMPARE(briefer.brief(chat, {.context_tokens = 4096}).messages[0].content,
                 first.messages[0].content);
        const std::vector<Passage> cited = cited_pages(chat[1].message.content, bird_book());
        QVERIFY(cited.size() == 1 && cited[0].text.ends_with("March."));
    }

    void what_does_not_fit_is_searched_for_the_last_question() {
        const fs::path model = folder_.filePath("model.gguf").toStdString();
        testing::write_random_model(model, {.layers = 1});
        const std::vector<Turn> chat{{{"user", "Hi"}, {bird_book(), {"note.txt", "Buy seed."}}},
                                     {{"assistant", "Hello"}},
                                     {{"user", "When do herons nest?"}}};
        const Briefing briefing = Briefer().brief(chat, {model, 2048});
        QCOMPARE(q(briefing.messages[0].content), "note.txt:\n```\nBuy seed.\n```\n\nHi");
        QCOMPARE(briefing.passages.at(0).page, 7);
        const std::string& asked = briefing.messages[2].content;
        QVERIFY(q(asked).contains("[birds.pdf, page 7]") && asked.ends_with("herons nest?"));
        QVERIFY(count_tokens(model, asked).tokens < 2048 * 3 / 4);
        QCOMPARE(q(briefing_note(briefing.whole, briefing.searched, 2)),
                 "The model was given note.txt whole. birds.pdf did not fit, so the model was "
                 "given the best 2 passages.");
    }
};

QTEST_GUILESS_MAIN(DocumentsTest)
#include "documents_test.moc"

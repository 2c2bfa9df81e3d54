#include "cache/kept/page_reader.h"

#include <QTemporaryDir>
#include <QTest>

#include <algorithm>

#include "cache/kept/page_file.h"

using namespace spillway;

class PageReaderTest : public QObject {
    Q_OBJECT

    /// Page i has the token i, and is filled with that number. No two have the same size.
    std::vector<PageReader::File> write_pages(int count) {
        std::vector<PageReader::File> files;
        for (int i = 0; i < count; ++i) {
            const Page page{{i}, allocate_pages(4000 + 20 * i)};
            std::fill_n(page.data.data(), page.data.bytes(), i);
            files.push_back({{{}, PrefixKey().then(i)},
                             folder_.filePath(QString::number(++written_)).toStdString()});
            if (!write_page(files.back().path, files.back().name, page)) return {};
        }
        return files;
    }

    static bool is_page(const std::optional<Page>& page, int i) {
        return page && page->tokens == std::vector<Token>{i} &&
               std::count(page->data.data(), page->data.data() + page->data.bytes(), i) ==
                   4000 + 20 * i;
    }

    QTemporaryDir folder_;
    int written_ = 0;

private Q_SLOTS:
    void pages_come_whole_and_in_order_with_any_room() {
        const std::vector<PageReader::File> files = write_pages(20);
        for (const uint64_t room : {0, 10'000, 1'000'000}) {
            PageReader reader(files, room);
            for (int i = 0; i < 20; ++i) QVERIFY(is_page(reader.take(files.at(i).name), i));
        }
    }

    void to_take_a_later_page_drops_those_before_it() {
        const std::vector<PageReader::File> files = write_pages(20);
        PageReader reader(files, 10'000);
        QVERIFY(is_page(reader.take(files.at(9).name), 9));
        QVERIFY(!reader.has(files[3].name) && !reader.has(files[9].name));
        QVERIFY(reader.has(files[10].name));
        QVERIFY(is_page(reader.take(files[12].name), 12));
    }

    void a_lower_limit_drops_the_last_pages_that_were_read() {
        const std::vector<PageReader::File> files = write_pages(6);
        PageReader reader(files, 1'000'000);
        QTest::qSleep(50);
        QVERIFY(reader.ram_bytes() > 20'000);
        reader.limit_ram(5000);
        QVERIFY(reader.ram_bytes() <= 5000);
        std::filesystem::remove(files.at(4).path);
        QVERIFY(is_page(reader.take(files[3].name), 3));
        QVERIFY(!reader.take(files[4].name));
    }

    void with_no_room_a_page_is_not_read_before_it_is_due() {
        const std::vector<PageReader::File> files = write_pages(4);
        PageReader reader(files, 0);
        QVERIFY(is_page(reader.take(files.at(0).name), 0));
        QTest::qSleep(50);
        std::filesystem::remove(files[2].path);
        QVERIFY(is_page(reader.take(files[1].name), 1));
        QVERIFY(!reader.take(files[2].name));
        QVERIFY(is_page(reader.take(files[3].name), 3));
    }
};

QTEST_GUILESS_MAIN(PageReaderTest)
#include "page_reader_test.moc"

#include "cache/kept/page_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <utility>

namespace spillway {
namespace {

constexpr std::array page_magic{'S', 'P', 'W', 'Y', 'P', 'A', 'G', 'E'};

struct PageHeader {
    std::array<char, 8> magic = page_magic;
    uint64_t checksum = 0;
    uint64_t tokens = 0;
    uint64_t data_bytes = 0;
};

struct CloseFile {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

uint64_t checksum_of(const PageName& name, const Page& page) {
    uint64_t sum = XXH3_64bits(&name, sizeof name);
    sum = XXH3_64bits_withSeed(page.tokens.data(), sizeof(Token) * page.tokens.size(), sum);
    return XXH3_64bits_withSeed(page.data.data(), page.data.bytes(), sum);
}

bool put_bytes(const OpenFile& file, const void* from, size_t bytes) {
    return bytes == 0 || std::fwrite(from, bytes, 1, file.get()) == 1;
}

bool get_bytes(const OpenFile& file, void* to, size_t bytes) {
    return bytes == 0 || std::fread(to, bytes, 1, file.get()) == 1;
}

/// Reads up to the data, if the file has the size that its header claims.
std::optional<PageHeader> read_head(const OpenFile& file, std::vector<Token>& tokens) {
    struct stat status {};
    PageHeader header;
    if (!file || fstat(fileno(file.get()), &status) != 0 || status.st_uid != geteuid() ||
        !get_bytes(file, &header, sizeof header) || header.magic != page_magic ||
        header.tokens > Page::max_tokens)
        return std::nullopt;
    tokens.resize(header.tokens);
    const size_t token_bytes = sizeof(Token) * tokens.size();
    if (!get_bytes(file, tokens.data(), token_bytes) ||
        header.data_bytes != status.st_size - sizeof header - token_bytes)
        return std::nullopt;
    return header;
}

/// Past the page cache where the file system allows it, which is several times as fast.
Buffer read_whole(const OpenFile& file, uint64_t bytes) {
    constexpr uint64_t sector_bytes = 4096;
    const int descriptor = fileno(file.get());
    bool is_direct = fcntl(descriptor, F_SETFL, O_DIRECT) == 0;
    Buffer whole = allocate_pages(round_up(bytes, sector_bytes));
    for (uint64_t done = 0; done < bytes;) {
        const ssize_t got =
            pread(descriptor, whole.data() + done, whole.bytes() - done, static_cast<off_t>(done));
        // Some file systems take the flag, and then refuse the read.
        if (got < 0 && errno == EINVAL && std::exchange(is_direct, false) &&
            fcntl(descriptor, F_SETFL, 0) == 0)
            continue;
        if (got <= 0) return {};
        done += got;
    }
    return whole;
}

}  // namespace

uint64_t page_file_bytes(const Page& page) {
    return sizeof(PageHeader) + sizeof(Token) * page.tokens.size() + page.data.bytes();
}

bool write_page(const std::filesystem::path& path, const PageName& name, const Page& page) {
    const PageHeader header{.checksum = checksum_of(name, page),
                            .tokens = page.tokens.size(),
                            .data_bytes = page.data.bytes()};
    const OpenFile file(std::fopen(path.c_str(), "wbxe"));
    if (!file) return false;
    // The folder is private already, and some file systems have no modes.
    static_cast<void>(fchmod(fileno(file.get()), S_IRUSR | S_IWUSR));
    return put_bytes(file, &header, sizeof header) &&
           put_bytes(file, page.tokens.data(), sizeof(Token) * page.tokens.size()) &&
           put_bytes(file, page.data.data(), page.data.bytes()) && std::fflush(file.get()) == 0;
}

std::optional<Page> read_page(const std::filesystem::path& path, const PageName& name) {
    const OpenFile file(std::fopen(path.c_str(), "rbe"));
    Page page;
    const std::optional<PageHeader> header = read_head(file, page.tokens);
    if (!header) return std::nullopt;
    const uint64_t start = sizeof(PageHeader) + sizeof(Token) * page.tokens.size();
    const auto whole = std::make_shared<Buffer>(read_whole(file, start + header->data_bytes));
    if (!*whole) return std::nullopt;
    page.data = {whole->data() + start, header->data_bytes,
                 [whole](uint8_t* /*data*/) { *whole = {}; }};
    if (checksum_of(name, page) != header->checksum) return std::nullopt;
    return page;
}

std::vector<Token> peek_page_tokens(const std::filesystem::path& path) {
    std::vector<Token> tokens;
    if (!read_head(OpenFile(std::fopen(path.c_str(), "rbe")), tokens)) tokens.clear();
    return tokens;
}

}  // namespace spillway

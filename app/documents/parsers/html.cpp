#include <libxml/HTMLparser.h>

#include <memory>

#include "documents/parsers/parsers.h"
#include "documents/parsers/plain_layout.h"
#include "spillway/error.h"

namespace spillway::documents {
namespace {

/// `names` has a space before and after each.
bool is_one_of(const xmlChar* name, std::string_view names) {
    return names.find(' ' + std::string(reinterpret_cast<const char*>(name)) + ' ') != names.npos;
}

/// Names and values take turns in `attributes`.
bool is_hidden(const xmlChar* element, const xmlChar** attributes) {
    for (; attributes != nullptr && *attributes != nullptr; attributes += 2) {
        if (is_one_of(*attributes, " hidden ")) return true;
    }
    return is_one_of(element, " script style template svg ");
}

class HtmlText {
public:
    void open(const xmlChar* element, const xmlChar** attributes) {
        if (open_hidden_ > 0 || is_hidden(element, attributes)) {
            ++open_hidden_;
            return;
        }
        separate(element);
        if (is_one_of(element, " li ")) layout_.add_words("- ");
        if (is_one_of(element, " tr ")) layout_.start_row();
        if (is_one_of(element, " td th ")) layout_.start_cell();
        if (is_one_of(element, " sup ")) layout_.add("^");
        if (is_one_of(element, " pre ")) ++open_pre_;
    }

    void add(const xmlChar* bytes, int size) {
        if (open_hidden_ > 0) return;
        const std::string_view text(reinterpret_cast<const char*>(bytes), size);
        open_pre_ > 0 ? layout_.add(text) : layout_.add_words(text);
    }

    void close(const xmlChar* element) {
        if (open_hidden_ > 0) {
            --open_hidden_;
            return;
        }
        if (is_one_of(element, " td th ")) layout_.end_cell();
        if (is_one_of(element, " pre ")) --open_pre_;
        separate(element);
    }

    std::string take() { return layout_.take(); }

private:
    void separate(const xmlChar* element) {
        if (is_one_of(element, " br dd div dt figcaption li option summary caption "))
            layout_.end_line();
        if (is_one_of(element,
                      " address article aside blockquote dl figure footer form h1 h2 h3 h4 h5 h6 "
                      "header hr main nav ol p pre section table title ul ")) {
            layout_.end_paragraph();
        }
    }

    PlainLayout layout_;
    int open_pre_ = 0;
    int open_hidden_ = 0;
};

HtmlText& text_of(void* parser) {
    return *static_cast<HtmlText*>(static_cast<htmlParserCtxt*>(parser)->_private);
}

}  // namespace

std::string parse_html(std::string_view page) {
    const std::unique_ptr<htmlParserCtxt, void (*)(htmlParserCtxt*)> parser(htmlNewParserCtxt(),
                                                                            htmlFreeParserCtxt);
    if (!parser) throw std::bad_alloc();
    HtmlText text;
    parser->_private = &text;
    // No tree is built: libxml2 ends one silently at a depth that unclosed tags can reach.
    htmlSAXHandler& events = *parser->sax;
    events.startElement = [](void* from, const xmlChar* name, const xmlChar** attributes) {
        text_of(from).open(name, attributes);
    };
    events.endElement = [](void* from, const xmlChar* name) { text_of(from).close(name); };
    events.characters = [](void* from, const xmlChar* bytes, int size) {
        text_of(from).add(bytes, size);
    };
    events.ignorableWhitespace = events.cdataBlock = events.characters;

    const int options = HTML_PARSE_RECOVER | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING |
                        HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC | static_cast<int>(XML_PARSE_HUGE);
    const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
        htmlCtxtReadMemory(parser.get(), page.data(), static_cast<int>(page.size()), nullptr,
                           "UTF-8", options),
        xmlFreeDoc);
    if (!document) throw Error("is not a web page that can be read.");
    return text.take();
}

}  // namespace spillway::documents

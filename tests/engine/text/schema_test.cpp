// Holding JSON to a schema.
#include <QTest>
#include <nlohmann/json.hpp>
#include <random>

#include "fuzz/reply_properties.h"
#include "spillway/error.h"
#include "support/compare.h"
#include "support/file_bytes.h"
#include "support/mutation.h"
#include "support/outside_data.h"
#include "text/grammar/argument_matcher.h"
#include "text/grammar/json_matcher.h"

namespace {

using namespace spillway;
using namespace spillway::testing;
using Json = nlohmann::ordered_json;

/// JSON is written with single quotes, since moc misreads raw strings.
std::string json(std::string text) {
    std::ranges::replace(text, '\'', '"');
    return text;
}

bool accepts(const text::Schema& schema, std::string_view value) {
    text::JsonMatcher matcher(schema);
    return std::ranges::all_of(value, [&](char byte) { return matcher.push(byte); }) &&
           matcher.is_complete();
}

/// As Pydantic writes it: references, an optional, a literal, a tuple and a tagged union.
const std::string pydantic = json(
    "{'$defs': {'Cat': {'properties': {'kind': {'const': 'cat', 'type': 'string'}, 'lives': "
    "{'maximum': 9, 'exclusiveMinimum': 0, 'type': 'integer'}}, 'required': ['kind', 'lives'], "
    "'type': 'object'}, 'Dog': {'properties': {'kind': {'enum': ['dog', 'wolf'], 'type': "
    "'string'}, "
    "'pal': {'anyOf': [{'$ref': '#/$defs/Dog'}, {'type': 'null'}], 'default': null}}, 'required': "
    "['kind'], 'type': 'object'}}, 'properties': {'pet': {'discriminator': {'propertyName': "
    "'kind'}, "
    "'oneOf': [{'$ref': '#/$defs/Cat'}, {'$ref': '#/$defs/Dog'}], 'title': 'Pet'}, 'at': "
    "{'maxItems': "
    "2, 'minItems': 2, 'prefixItems': [{'type': 'number', 'minimum': 0.3, 'maximum': 0.5}, "
    "{'type': "
    "'string', 'format': 'date', 'maxLength': 2}], 'type': 'array'}}, 'required': ['pet', 'at'], "
    "'type': 'object'}");
/// As Zod writes it: an integer's bounds, a record and a pattern.
const std::string zod = json(
    "{'$schema': 'https://json-schema.org/draft/2020-12/schema', 'type': 'object', 'properties': "
    "{'id': {'type': 'string', 'pattern': '^[a-f]{2}-\\\\d+$'}, 'ages': {'type': 'object', "
    "'propertyNames': {'type': 'string'}, 'additionalProperties': {'type': 'integer', 'minimum': "
    "-9007199254740991, 'maximum': 9007199254740991}}}, 'required': ['id', 'ages'], "
    "'additionalProperties': false}");

}  // namespace

class SchemaTest : public QObject {
    Q_OBJECT

private slots:
    void no_invalid_value_of_the_json_schema_test_suite_is_accepted() {
        if (outside_data("json-schema").empty()) QSKIP("needs the outside test data");
        int refused_schemas = 0;
        int invalid = 0;
        int valid = 0;
        int accepted = 0;
        for (const auto& file : std::filesystem::directory_iterator(outside_data("json-schema"))) {
            for (const Json& group : Json::parse(read_bytes(file))) {
                std::optional<text::Schema> schema;
                if (!error_message([&] { schema.emplace(group["schema"].dump()); }).empty()) {
                    ++refused_schemas;
                    continue;
                }
                for (const Json& test : group["tests"]) {
                    const bool fits = accepts(*schema, test["data"].dump());
                    QVERIFY2(!fits || test["valid"],
                             (group["schema"].dump() + test.dump()).c_str());
                    ++(test["valid"] ? valid : invalid);
                    accepted += fits ? 1 : 0;
                }
            }
        }
        qInfo("%d schemas refused; of the others' values, %d invalid, %d of %d valid accepted",
              refused_schemas, invalid, accepted, valid);
        QVERIFY(invalid > 100 && accepted > valid * 3 / 4);
    }

    void values_fit_or_do_not() {
        const auto pet = [](const std::string& value) {
            return "{'pet': " + value + ", 'at': [0.4, 'é']}";
        };
        const std::tuple<std::string, std::string, bool> cases[] = {
            {pydantic, pet("{'kind': 'cat', 'lives': 9}"), true},
            {pydantic, pet("{'kind': 'dog', 'pal': {'kind': 'wolf', 'pal': null}}"), true},
            {pydantic, pet("{'kind': 'cat', 'lives': 0}"), false},
            {pydantic, pet("{'kind': 'cat', 'lives': 1.5}"), false},
            {pydantic, pet("{'kind': 'cat'}"), false},
            {pydantic, pet("{'kind': 'dog',}"), false},
            {zod, "{\n  'id': 'af-12',\n  'ages': {'a\\n': -3, 'b': 4}\n}", true},
            {zod, "{'id': 'ag-12', 'ages': {}}", false},
            {"{'properties': {'a': false}, 'additionalProperties': true}", "{'\\u0061': 1}", false},
            {"{'type': 'number', 'minimum': 0}", "6.02e+23", true},
            {"{'type': 'number', 'maximum': 9}", "1e1", false},
            {"{'enum': [1, 12]}", "1", true},
            {"true", "01", false},
            {"true", "[1 2]", false},
            {"true", "'\xed\xa0\x80'", false},
            {"true", "'\\ud800'", false},
            {"true", "\n\n{\n    'a': [\n        1,\n\t\t2\n    ]\n}", true},
            {"true", "\n\t1", false},
            {"true", "[\n\n\n]", false},
            {"true", "[\n     ]", false},
            {"true", "[  ]", false}};
        for (const auto& [schema, value, fits] : cases)
            QVERIFY2(accepts(text::Schema(json(schema)), json(value)) == fits, value.c_str());
    }

    void whatever_may_be_begun_can_be_finished_and_is_json() {
        std::mt19937 random(1);
        std::string bytes(256, '\0');
        std::iota(bytes.begin(), bytes.end(), '\0');
        for (const std::string& source : {pydantic, zod, json("{'maxItems': 2}")}) {
            const text::Schema schema(source);
            for (int round = 0; round < 20; ++round) {
                text::JsonMatcher matcher(schema);
                std::string written;
                while (!matcher.is_complete()) {
                    std::ranges::shuffle(bytes, random);
                    const auto next = std::ranges::find_if(bytes, [&](char byte) {
                        text::JsonMatcher trial = matcher;
                        return trial.push(byte) && trial.can_pause();
                    });
                    QVERIFY2(next != bytes.end(), written.c_str());
                    matcher.push(*next);
                    written += *next;
                }
                QVERIFY2(Json::accept(written), written.c_str());
            }
        }
    }

    void a_damaged_schema_is_refused_or_lets_only_json_and_whole_calls_be_written() {
        std::mt19937 random(2);
        int taken = 0;
        for (const std::string& source : {pydantic, zod}) {
            QVERIFY(check_schema(source));
            for (int round = 0; round < 200; ++round)
                taken += check_schema(mutated(source, random)) ? 1 : 0;
        }
        QVERIFY(taken > 5);
    }

    void a_parameter_that_a_format_cannot_write_is_refused_by_name() {
        using enum text::CallSyntax;
        const auto refusal = [](const std::string& name, text::CallSyntax syntax) {
            const Tool tool{"f", "", json("{'properties': {'" + name + "': {}}}")};
            return error_message([&] { text::ArgumentRule(tool, syntax); });
        };
        SPILLWAY_VERIFY_MENTIONS(refusal("dc:title", Gemma), "dc:title");
        SPILLWAY_VERIFY_MENTIONS(refusal("a>b", Xml), "a>b");
        SPILLWAY_VERIFY_MENTIONS(refusal(" padded", KeysValues), " padded");
        const Tool tool{"f", "", json("{'properties': {'dc:title': {}}}")};
        QCOMPARE(text::ArgumentRule(tool, Xml).keys.at(0), "<parameter=dc:title>\n");
    }

    void what_cannot_be_enforced_is_refused_by_name() {
        const std::pair<const char*, const char*> cases[] = {
            {"{'items': {'multipleOf': 2}}", "'multipleOf'"},
            {"{'uniqueItems': true}", "'uniqueItems'"},
            {"{'oneOf': [{'type': 'integer'}, {'minimum': 2}]}", "'oneOf'"},
            {"{'anyOf': [true], 'maxLength': 2}", "'maxLength' beside 'anyOf'"},
            {"{'$ref': 'other.json'}", "'$ref'"},
            {"{'anyOf': [{'$ref': '#'}]}", "circular"},
            {"{'pattern': '('}", "not a regular expression"},
            {"{'minimum': 'one'}", "malformed"},
            {"{'type': 'integer', 'minimum': 1.2, 'maximum': 1.8}", "No value fits"},
            {"{'type': 'object', 'properties': {'a': {'$ref': '#'}}, 'required': ['a']}",
             "No value fits"}};
        for (const auto& row : cases)
            SPILLWAY_VERIFY_MENTIONS(error_message([&] { text::Schema(json(row.first)); }),
                                     row.second);
    }
};

QTEST_APPLESS_MAIN(SchemaTest)
#include "schema_test.moc"

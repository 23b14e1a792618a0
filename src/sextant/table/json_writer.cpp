#include "sextant/table/json_writer.hpp"

#include "sextant/table/json.hpp"

namespace sextant::table {
namespace {

class JsonWriter final : public Writer {
public:
    JsonWriter(Output& output, const Schema& schema, const WriterOptions& options)
        : output_(output), zone_(options.zone), in_array_(options.format == Format::json) {
        for (const Column& column : schema) {
            std::string key = keys_.empty() ? "{" : ",";
            append_json_string(key, column.name);
            keys_.push_back(key + ':');
        }
    }

    void encode(const Batch& batch, std::string& encoded) const override {
        for (std::size_t row = 0; row < batch.rows(); ++row) {
            if (in_array_) encoded += ",\n";
            for (std::size_t index = 0; index < batch.width(); ++index) {
                encoded += keys_[index];
                append_json_value(encoded, batch.column(index).cell(row), batch.column(index).type(), zone_);
            }
            encoded += in_array_ ? "}" : "}\n";
        }
    }

    void append(const Batch& /*batch*/, std::string_view encoded) override {
        if (in_array_ && !started_ && !encoded.empty()) {
            output_.write("[");
            encoded.remove_prefix(1);  // The first row has no comma before it.
            started_ = true;
        }
        output_.write(encoded);
    }

    void finish() override {
        if (in_array_) output_.write(started_ ? "\n]\n" : "[]\n");
    }

private:
    Output& output_;
    Zone zone_;
    bool in_array_;
    bool started_ = false;
    std::vector<std::string> keys_;
};

}  // namespace

std::unique_ptr<Writer> make_json_writer(Output& output, const Schema& schema, const WriterOptions& options) {
    return std::make_unique<JsonWriter>(output, schema, options);
}

}  // namespace sextant::table

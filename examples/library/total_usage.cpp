// Prints each user's core-hours: total_usage DUMP...

#include <iostream>
#include <sextant/query.hpp>

int main(int argc, char** argv) {
    try {
        const auto answer = sextant::api::ask({"usage", {argv + 1, argv + argc}, {{"by", "user"}}});
        const sextant::api::Table& table = answer.table.value();
        for (std::size_t row = 0; row < table.rows(); ++row) {
            if (const auto hours = table.number(row, "core_hours"))
                std::cout << table.text(row, "user").value_or("-") << ' ' << *hours << '\n';
        }
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}

#include "sextant/import/script/program_settings.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/script/arithmetic.hpp"
#include "sextant/import/script/tokens.hpp"

namespace sextant::batch {
namespace {

Resource resource_of(Meaning meaning) {
    if (meaning == Meaning::threads || meaning == Meaning::copies) return Resource::cpus;
    return meaning == Meaning::deadline ? Resource::time : Resource::memory;
}

bool is_heap(const ProgramSetting& setting) {
    return setting.sense.meaning == Meaning::heap;
}

std::optional<double> product(std::optional<double> first, std::optional<double> second) {
    return first && second ? std::optional(*first * *second) : std::nullopt;
}

class SettingFinder {
public:
    SettingFinder(std::string_view script, const Allocation& allocation, ScriptSettings& found)
        : script_(script),
          allocation_(allocation),
          commands_(found.shell.commands),
          follows_(found.shell.follows),
          all_(found.settings) {}

    void find() {
        for (index_ = 0; index_ < commands_.size(); ++index_) {
            const ShellCommand& command = commands_[index_];
            first_ = all_.size();
            needs_.clear();
            launches_.push_back(command.launched_by ? launches_[*command.launched_by] : Launch());
            if (command.many_at_once) launches_.back().copies.reset();
            for (const ShellWord& assignment : command.assignments)
                read_assignment(assignment, command.exports);
            read_command(command);
            count_copies();
            add_absent_settings();
        }
    }

private:
    /// How many of a command run at once on a node.
    struct Launch {
        std::optional<double> copies = 1;
        bool is_mpi = false;
    };

    void read_assignment(const ShellWord& assignment, bool exported) {
        const std::string_view name =
            std::string_view(assignment.text).substr(0, name_length(assignment.text));
        const std::size_t first = all_.size();
        // A variable of the script's own counts where it is used, but options in it count here too.
        const bool is_for_programs = exported || name.ends_with("_NUM_THREADS");
        Tokens tokens = tokens_of({&assignment, 1});
        if (!tokens.empty() && !(is_for_programs && read_setting({}, tokens, 0) > 0))
            tokens[0].text.erase(0, tokens[0].text.find('=') + 1);
        for (std::size_t at = all_.size() > first ? 1 : 0; at < tokens.size();)
            at += std::max<std::size_t>(1, read_setting({}, tokens, at));
        for (const ProgramSetting& setting : std::span(all_).subspan(first)) {
            if (name == "OMP_NUM_THREADS") openmp_ = setting;
            if (!exported) continue;
            set_for_later(setting);
            java_has_heap_ =
                java_has_heap_ || (is_heap(setting) && is_one_of(name, "*_JAVA_OPTIONS *JAVA_TOOL_OPTIONS"));
        }
    }

    void read_command(const ShellCommand& command) {
        const Tokens tokens = tokens_of(command.words);
        const Role role = tokens.empty() ? Role::unknown : role_of(program_name(tokens[0].text));
        const auto only_asks = [](const ShellWord& token) {
            return is_one_of(token.text, "-version --version");
        };
        const bool sets_up = role == Role::wrapper && tokens.size() > 1 &&
                             (is_one_of(tokens[1].text, "activate create install pull") ||
                              (tokens[0].text == "command" && tokens[1].text == "-v"));
        // A long sleep is a deadline of the script's own making.
        if (tokens.size() == 2 && tokens[0].text == "sleep" &&
            tokens[1].text.find(unknown_text) == std::string::npos)
            add({Meaning::deadline, 1}, tokens[1].text, joined(tokens[0], tokens[1]));
        if (role == Role::inert || sets_up || (tokens.size() <= 2 && std::ranges::any_of(tokens, only_asks)))
            return;
        if (role != Role::printer) read_words(tokens);
        if (role != Role::printer && command.many_at_once && !tokens.empty() && all_.size() == first_)
            add({Meaning::threads, 1}, "1", tokens[0].source);
        const std::size_t first = all_.size();
        if (role == Role::printer) read_text(tokens);
        read_text(tokens_of(command.input));
        if (role != Role::printer || all_.size() == first) return;
        if (!writes_input(command)) all_.resize(first);
        for (const ProgramSetting& setting : std::span(all_).subspan(first)) set_for_later(setting);
    }

    /// Whether what it prints may reach a program: notes and logs that the script never names again do not.
    [[nodiscard]] bool writes_input(const ShellCommand& command) const {
        if (command.piped) {
            const bool has_reader = index_ + 1 < commands_.size() && !commands_[index_ + 1].words.empty();
            return has_reader && !is_one_of(commands_[index_ + 1].words[0].text, "tee mail logger");
        }
        std::string_view file = command.output.text;
        if (file.ends_with('"')) file.remove_suffix(1);
        const std::string name = to_lower(program_name(file));
        if (file.empty() || file.starts_with("/dev/") ||
            is_one_of(name, "*log *log} *.out *.err *.md readme*"))
            return false;
        return !name.ends_with(".txt") || script_.find(file) != script_.rfind(file);
    }

    void read_words(const Tokens& tokens) {
        std::string_view program;
        Role role = Role::wrapper;
        for (std::size_t at = 0; at < tokens.size();) {
            const ShellWord& token = tokens[at];
            const std::string_view before = at > 0 ? std::string_view(tokens[at - 1].text) : "";
            const bool may_be_value =
                before.starts_with('-') && before != "--" && before.find('=') == std::string_view::npos &&
                !is_launcher_toggle(before) && (before.starts_with("--") || before.size() == 2);
            if (token.text == "-jar" && role != Role::jvm)
                needs_.emplace_back(Meaning::heap, joined(tokens[0], token));
            if (const std::size_t taken = read_setting(program, tokens, at); taken > 0) {
                at += taken;
                continue;
            }
            ++at;
            if (token.text.starts_with('-')) continue;
            const std::string_view name = program_name(token.text);
            const Role its_role = role_of(name);
            if (role == Role::launcher && may_be_value && its_role == Role::unknown) continue;
            if (program == "timeout" && add({Meaning::deadline, 1}, token.text,
                                            {token.source.line, "timeout " + token.source.text})) {
                program = {};
                role = Role::wrapper;
                continue;
            }
            const bool is_due = at == 1 || role == Role::launcher;
            const bool is_idle = its_role == Role::inert || its_role == Role::printer;
            if (is_idle && is_due && !may_be_value) return;
            // An unknown program may be a wrapper too, but "bwa_out" is rather one of its files.
            const bool may_be_file = may_be_value || name.find('_') != std::string_view::npos;
            const bool may_run_it = role == Role::wrapper || (role == Role::unknown && !may_be_file);
            if (is_idle || !(is_due || (may_run_it && its_role != Role::unknown))) continue;
            program = name;
            role = its_role;
            start_program(program, role, token.source);
        }
    }

    void start_program(std::string_view program, Role role, const Quote& source) {
        if (role == Role::jvm) needs_.emplace_back(Meaning::heap, source);
        if (role == Role::sized_by_input) {
            needs_.emplace_back(Meaning::memory, source);
            needs_.emplace_back(Meaning::threads, source);
        }
        const bool is_mpi = is_one_of(program, "mpirun mpiexec* orterun");
        if (is_mpi) needs_.emplace_back(Meaning::copies, source);
        launches_.back().is_mpi = launches_.back().is_mpi || is_mpi;
        if (is_mpi || program == "srun") default_copies_ = allocation_.tasks;
        if (program == "parallel") default_copies_ = allocation_.cpus;
        if (role == Role::launcher) follows_.set(static_cast<std::size_t>(Resource::cpus));
    }

    /// Input files also write "nprocs 8".
    void read_text(const Tokens& tokens) {
        for (std::size_t at = 0; at < tokens.size();) {
            std::size_t taken = read_setting({}, tokens, at);
            const OptionSense* sense = taken == 0 ? sense_of_name(tokens[at].text) : nullptr;
            if (sense != nullptr && sense->doubt == Doubt::none && at + 1 < tokens.size() &&
                tokens[at].source.line == tokens[at + 1].source.line &&
                add(*sense, tokens[at + 1].text, joined(tokens[at], tokens[at + 1])))
                taken = 2;
            at += std::max<std::size_t>(taken, 1);
        }
    }

    /// Returns how many tokens the setting at `at` takes, or 0 if there is none.
    std::size_t read_setting(std::string_view program, const Tokens& tokens, std::size_t at) {
        const ShellWord& token = tokens[at];
        std::string_view text = token.text;
        if (const std::size_t jvm_option = text.find("-X");
            jvm_option != std::string_view::npos && is_one_of(text.substr(jvm_option), "-Xm* -XX:*"))
            text.remove_prefix(jvm_option);
        const bool is_option = text.starts_with('-') || text.starts_with("+p");
        const auto sense_of = [&](std::string_view name) {
            return is_option ? sense_of_option(program, name) : sense_of_name(name);
        };
        const auto adds = [&](const OptionSense* sense, std::string_view value, const Quote& source) {
            return sense != nullptr && add(*sense, value, source);
        };
        if (const std::size_t equals = text.find('='); equals != std::string_view::npos)
            return adds(sense_of(text.substr(0, equals)), text.substr(equals + 1), token.source) ? 1 : 0;
        if (!is_option)
            return adds(sense_of_name(sole_variable(token.source.text)), text, token.source) ? 1 : 0;
        if (at + 1 < tokens.size() &&
            adds(sense_of(text), tokens[at + 1].text, joined(token, tokens[at + 1])))
            return 2;
        const std::string_view letters = text.substr(0, text.starts_with("-Xm") ? 4 : 2);
        return adds(sense_of(letters), text.substr(letters.size()), token.source) ? 1 : 0;
    }

    static Quote joined(const ShellWord& option, const ShellWord& value) {
        return {option.source.line, option.source.text + ' ' + value.source.text};
    }

    bool add(OptionSense sense, std::string_view value, const Quote& source) {
        std::optional<Amount> amount = parse_amount(value, sense);
        if (!amount) return false;
        if (!amount->value && sense.doubt == Doubt::much) return false;
        if (!amount->value && sense.doubt == Doubt::some && sense.meaning == Meaning::threads &&
            !suggests_count(source.text))
            return false;
        if (sense.meaning == Meaning::heap_percent) {
            amount->value = product(amount->value, allocation_.memory_bytes / 100);
            sense.meaning = Meaning::heap;
            follows_.set(static_cast<std::size_t>(Resource::memory));
        }
        all_.push_back({resource_of(sense.meaning), sense, *amount, 1, source, index_});
        return true;
    }

    /// "-p $PREFIX" is no thread count, but "-p $1" and "-p $NCPU" may be.
    static bool suggests_count(std::string_view source) {
        constexpr auto hints = std::to_array<std::string_view>(
            {"thr", "cpu", "core", "proc", "jobs", "work", "slot", "num", "$(", "`"});
        const std::string text = to_lower(source);
        const std::string_view variable = sole_variable(std::string_view(text).substr(text.rfind(' ') + 1));
        return variable.size() <= 2 || std::ranges::any_of(hints, [&](std::string_view hint) {
                   return text.find(hint) != std::string::npos;
               });
    }

    void count_copies() {
        Launch& launch = launches_.back();
        std::optional<double> copies = std::exchange(default_copies_, 1);
        std::optional<double> threads = 1;
        bool is_counted = false;
        for (const ProgramSetting& setting : std::span(all_).subspan(first_)) {
            const std::optional<double> count = setting.amount.value;
            if (setting.sense.meaning == Meaning::copies)
                copies = product(std::exchange(is_counted, true) ? copies : 1,
                                 count > 0 || !count ? count : allocation_.cpus);
            if (setting.sense.meaning == Meaning::threads && threads && (!count || count > threads))
                threads = count;
        }
        // On several nodes, a launcher's count is that of them all.
        if (allocation_.nodes > 1 && copies > allocation_.cpus) copies = allocation_.tasks;
        const std::optional<double> outer_copies = launch.copies;
        launch.copies = product(outer_copies, copies);
        if (launch.is_mpi && openmp_) all_.emplace_back(*openmp_).command = index_;
        for (ProgramSetting& setting : std::span(all_).subspan(first_)) {
            switch (setting.sense.meaning) {
                case Meaning::deadline:
                    break;
                case Meaning::copies:
                case Meaning::step_memory:
                    setting.copies = outer_copies;
                    break;
                case Meaning::step_memory_per_cpu:
                    setting.copies = allocation_.cpus;
                    break;
                case Meaning::step_memory_per_gpu:
                    setting.copies = std::max(1.0, allocation_.gpus);
                    break;
                case Meaning::memory_per_thread:
                    setting.copies = product(launch.copies, threads);
                    break;
                default:
                    setting.copies = launch.copies;
            }
        }
    }

    void set_for_later(const ProgramSetting& setting) {
        set_earlier_.insert(setting.sense.meaning == Meaning::memory_per_thread ? Meaning::memory
                                                                                : setting.sense.meaning);
    }

    void add_absent_settings() {
        for (const auto& [meaning, source] : needs_) {
            const bool is_set_here =
                std::ranges::any_of(std::span(all_).subspan(first_), [&](const auto& each) {
                    return each.sense.meaning == meaning ||
                           (meaning == Meaning::memory && each.resource == Resource::memory);
                });
            // java itself reads no JAVA_OPTS, unlike the scripts that start it.
            const bool is_set_earlier = is_one_of(source.text, "*java *java\" *-jar")
                                            ? java_has_heap_
                                            : set_earlier_.contains(meaning);
            if (!is_set_here && !is_set_earlier)
                all_.push_back({resource_of(meaning), {meaning}, {}, 1, source, index_, true});
        }
    }

    std::string_view script_;
    const Allocation& allocation_;
    const std::vector<ShellCommand>& commands_;
    Follows& follows_;
    std::vector<ProgramSetting>& all_;
    std::vector<Launch> launches_;   ///< One for each command so far.
    std::set<Meaning> set_earlier_;  ///< In the environment, or in an input file that the script wrote.
    std::optional<ProgramSetting> openmp_;
    bool java_has_heap_ = false;

    // Of the command being read.
    std::size_t index_ = 0;
    std::size_t first_ = 0;  ///< Its first setting.
    double default_copies_ = 1;
    std::vector<std::pair<Meaning, Quote>> needs_;  ///< What its programs cannot be judged without.
};

}  // namespace

ScriptSettings read_program_settings(std::string_view script, const Allocation& allocation) {
    ScriptSettings found{read_shell(script, allocation)};
    SettingFinder(script, allocation, found).find();
    return found;
}

}  // namespace sextant::batch

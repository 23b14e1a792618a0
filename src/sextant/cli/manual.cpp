#include "sextant/cli/manual.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "sextant/base/text/strings.hpp"
#include "sextant/cli/drop_ins.hpp"
#include "sextant/cli/help.hpp"

namespace sextant::cli {
namespace {

using Visit = std::function<void(const commands::CommandInfo&, const commands::Flags&)>;

void for_each_command(bool with_common_flags, const Visit& visit) {
    for (const auto& command : commands::all_commands()) {
        commands::Flags flags;
        commands::CommonFlags common;
        command->declare(flags);
        if (with_common_flags && command->info().has_common_flags)
            common.declare(flags, command->info().prints_results, command->info().has_metrics);
        visit(command->info(), flags);
    }
}

std::string with_escapes(std::string_view text, const std::map<char, std::string_view>& escapes) {
    std::string out;
    for (const char character : text) {
        const auto escape = escapes.find(character);
        out += escape == escapes.end() ? std::string_view(&character, 1) : escape->second;
    }
    return out;
}

// The leading \& keeps a line that starts with a dot from being a request.
std::string roff(std::string_view text) {
    return "\\&" + with_escapes(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}});
}

std::string roff_flags(const commands::Flags& flags) {
    std::string text;
    for (const commands::Flag& flag : flags.all())
        text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(spelling_of(flag)), roff(flag.help));
    return text;
}

std::string zsh_text(std::string_view text) {
    return with_escapes(text, {{'\'', "'\\''"}, {'[', "\\["}, {']', "\\]"}, {':', "\\:"}});
}

constexpr std::string_view manual_head = R"(.TH SEXTANT 1 "" "Sextant )" SEXTANT_VERSION R"(" "User Commands"
.SH NAME
sextant \- measure and explain cluster jobs
.SH SYNOPSIS
\fBsextant\fR \fICOMMAND\fR [\fIoptions\fR] [\fIINPUT\fR...]
.SH DESCRIPTION
Sextant records jobs, reads the scheduler's job records, Slurm's profiles and HDF5 data files, and says what
happened and what to do next.
An \fIINPUT\fR is a file, a folder or \fB\-\fR, and its kind is found from its content.
Results go to standard output, and everything else to standard error.
.SH COMMANDS
)";

constexpr std::string_view manual_tail = R"(.SH ENVIRONMENT
.TP
.B SEXTANT_CONFIG
A site's thresholds for findings, instead of \fI/etc/sextant.conf\fR.
.TP
.B SEXTANT_HDF5
If \fBlibrary\fR, HDF5 files are read by libhdf5 alone.
.TP
.BR NO_COLOR ", " TZ ", " SLURM_CONF
As for other programs.
.SH EXIT STATUS
0 done; 1 failed; 2 wrong usage; 3 done, but some input was damaged or skipped.
The drop\-ins keep their originals' statuses.
.SH SEE ALSO
.BR sacct (1),
.BR sh5util (1),
and the pages in \fIshare/doc/sextant\fR.
)";

}  // namespace

std::string manual_page() {
    std::string page(manual_head);
    for_each_command(false, [&](const commands::CommandInfo& info, const commands::Flags& flags) {
        page += fmt::format(".SS {}\n{}.\n{}.PP\n.nf\n", roff(usage_line(info, flags)), roff(info.summary),
                            roff_flags(flags));
        for (const std::string& example : info.examples) page += roff("$ " + example) + '\n';
        page += ".fi\n";
    });
    commands::Flags flags;
    commands::CommonFlags common;
    common.declare(flags, true, false);
    page += ".SH COMMON OPTIONS\n" + roff_flags(flags) + ".SH DROP\\-INS\n";
    for (const DropIn& drop_in : all_drop_ins())
        page += fmt::format(".TP\n.B sextant {}\n{}.\n", drop_in.name, roff(drop_in.summary));
    return page += manual_tail;
}

std::string bash_completion() {
    std::string command_names;
    std::string cases;
    for_each_command(true, [&](const commands::CommandInfo& info, const commands::Flags& flags) {
        command_names += info.name + ' ';
        std::string names = "--help";
        for (const commands::Flag& flag : flags.all()) {
            if (flag.kind == commands::Flag::Kind::positional) continue;
            for (const std::string_view name : split(flag.names, ",")) {
                names += fmt::format(" {}", name);
                if (flag.choices.empty()) continue;
                cases += fmt::format("    '{} {} '*) words='{}' ;;\n", info.name, name,
                                     fmt::join(flag.choices, " "));
            }
        }
        cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", info.name, names);
    });
    for (const DropIn& drop_in : all_drop_ins()) command_names += drop_in.name + ' ';
    return fmt::format(R"(_sextant() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} words=
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $word" in
{}    esac
    ((COMP_CWORD > 1)) || words='{}--help --version'
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _sextant sextant
)",
                       cases, command_names);
}

std::string zsh_completion() {
    std::string command_names;
    std::string cases;
    for_each_command(true, [&](const commands::CommandInfo& info, const commands::Flags& flags) {
        command_names += fmt::format("    '{}:{}'\n", info.name, zsh_text(info.summary));
        cases += fmt::format("{}) _arguments \\\n", info.name);
        for (const commands::Flag& flag : flags.all()) {
            if (flag.kind == commands::Flag::Kind::positional) continue;
            std::string value = flag.choices.empty()
                                    ? ":value:_files"
                                    : fmt::format(":value:({})", fmt::join(flag.choices, " "));
            if (flag.kind == commands::Flag::Kind::toggle) value.clear();
            for (const std::string_view name : split(flag.names, ",")) {
                cases += fmt::format("    '*{}[{}]{}' \\\n", name, zsh_text(flag.help), value);
            }
        }
        cases += "    '*:input:_files' ;;\n";
    });
    for (const DropIn& drop_in : all_drop_ins())
        command_names += fmt::format("    '{}:{}'\n", drop_in.name, zsh_text(drop_in.summary));
    return fmt::format(R"(#compdef sextant
local -a commands=(
{})
if ((CURRENT == 2)); then
    _describe command commands
    return
fi
shift words
((CURRENT--))
case $words[1] in
{}*) _files ;;
esac
)",
                       command_names, cases);
}

}  // namespace sextant::cli

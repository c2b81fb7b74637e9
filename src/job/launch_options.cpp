#include "job/launch_options.hpp"

#include <algorithm>

#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

bool is_listed(const std::string& option, std::string_view list) {
  return std::ranges::count(split(list, ' '), option) > 0;
}

/// Most of srun's options take the next word as their value. These are the ones that do not.
constexpr std::string_view getopt_flags =
    "-E -H -I -K -O -Q -V -X -Z -h -k -l -s -u -v --bcast --compress --contiguous --disable-status "
    "--exact --exclusive --external-launcher --help --hold --immediate --interactive "
    "--kill-on-bad-exit --label --label-io --multi-prog --nice --no-allocate --no-kill "
    "--overcommit "
    "--overlap --oversubscribe --preserve-env --propagate --pty --quiet --quit-on-interrupt "
    "--reboot "
    "--resv-ports --send-libs --spread-job --test-only --unbuffered --usage --use-min-nodes "
    "--verbose --version --whole --x11";

/// Most of mpirun's options take no value, or a number. These take the next word as text.
bool mpirun_takes_text(const std::string& option) {
  const std::string name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  return is_listed(name, "x H f host hosts wd wdir path prefix app iface launcher bootstrap") ||
         name.ends_with("-by") || name.ends_with("bind-to") || name.ends_with("cpu-bind") ||
         name.ends_with("file") || name.ends_with("filename") || name.ends_with("list");
}

}  // namespace

LaunchOptions::LaunchOptions(const std::vector<std::string>& words, std::size_t first,
                             Syntax syntax) {
  for (std::size_t i = first; i < words.size() && words[i].starts_with('-'); ++i) {
    const std::string& word = words[i];
    const auto equals = word.find('=');
    const bool has_next = i + 1 < words.size();
    if (word == "--") break;
    if (syntax == Syntax::getopt && word.size() > 2 && word[1] != '-') {
      values_[word.substr(0, 2)] = word.substr(2);
    } else if (equals != std::string::npos) {
      values_[word.substr(0, equals)] = word.substr(equals + 1);
    } else if (syntax == Syntax::mpirun &&
               (word.ends_with("mca") || is_listed(word, "-genv -env"))) {
      i += 2;
    } else if (has_next && (syntax == Syntax::getopt
                                ? !is_listed(word, getopt_flags)
                                : mpirun_takes_text(word) || parse_integer(words[i + 1]))) {
      values_[word] = words[++i];
    } else {
      values_[word] = "";
    }
  }
}

std::optional<std::string> LaunchOptions::text(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (values_.contains(name)) return values_.at(name);
  }
  return std::nullopt;
}

std::optional<int> LaunchOptions::count(std::initializer_list<const char*> names) const {
  const std::string value = text(names).value_or("");
  return parse_integer(value.substr(value.find('-') + 1));
}

}  // namespace perwatt

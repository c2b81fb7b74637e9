#include "results/document.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "core/user.hpp"
#include "perwatt/errors.hpp"
#include "results/profile.hpp"

namespace perwatt {

Json document(std::string_view command, const Machine& machine, const Json& body) {
  Json all{{"format", result_format},
           {"command", command},
           {"perwatt_version", PERWATT_VERSION},
           {"written", utc_stamp(read_clock(CLOCK_REALTIME))},
           {"machine", machine},
           {"job", machine.job}};
  all.update(body);
  return all;
}

std::string document_text(const Json& document) { return json_text(document, 2) + "\n"; }

Machine machine_of(const Json& document) {
  auto machine = document.at("machine").get<Machine>();
  FieldReader{document}.added("job", machine.job);
  return machine;
}

void read_result(const Path& file, std::string_view kind,
                 const std::function<void(Json&)>& decode) {
  const UsersFileRights as_user;
  const auto text = read_text(file);
  if (!text) throw InputError(fmt::format("Cannot read {}: {}.", file.string(), error_text(errno)));
  try {
    Json result = Json::parse(*text);
    if (const Json& format = result.at("format"); format != result_format) {
      const bool is_newer = format.is_number() && format > result_format;
      throw InputError(fmt::format("it has format {}, and this perwatt reads {}{}", format.dump(),
                                   result_format, is_newer ? ". Use a newer perwatt" : ""));
    }
    decode(result);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(
        fmt::format("{} is not {}: {}.", file.string(), kind,
                    printable(std::string{message.substr(message.find(' ') + 1, 200)})));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} cannot be read as {}: {}.", file.string(), kind, error.what()));
  }
}

std::string profile_json(const Profile& profile) {
  return document_text({{"format", result_format}, {"command", "tune"}, {"profile", profile}});
}

Profile read_profile(const Path& file) {
  Profile profile;
  read_result(file, "a profile", [&](const Json& result) {
    if (result.at("profile").is_null()) throw InputError("its tuning was unfinished, or a replay");
    result.at("profile").get_to(profile);
  });
  return profile;
}

}  // namespace perwatt

#include "backends/backend.hpp"

#include <fmt/format.h>

#include "core/registry.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {

void require_backend(std::string_view name) {
  const Backend* backend = Registration<Backend>::find(name);
  if (backend == nullptr) {
    std::vector<std::string> names;
    for (const auto& known : Registration<Backend>::all()) names.emplace_back(known.name);
    throw InputError(fmt::format("This perwatt has no back end named '{}'. Use --backend {}.", name,
                                 join(names, " or ")));
  }
  const auto found = backend->probe();
  if (const auto* absent = std::get_if<Unavailable>(&found)) throw Error(absent->text());
}

}  // namespace perwatt

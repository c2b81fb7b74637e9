#include "backends/module_loader.hpp"

#include <fmt/format.h>

#include <boost/preprocessor/stringize.hpp>

namespace perwatt {

Module& load_module(const std::string& name, const Host* host) {
  const std::string file = fmt::format("perwatt-{}.so", name);
  const SharedLibrary library =
      host != nullptr ? host->open_vendor_library(file) : SharedLibrary{file};
  if (library.error().find(file + ": cannot open") != std::string::npos) {
    if (host != nullptr && host->is_simulated())
      throw Error(
          fmt::format("The simulated node has no {} in {}.", file, host->path("/lib").string()));
    throw Error(fmt::format("This perwatt was built without {}.", file));
  }
  if (!library) throw Error(fmt::format("{} does not load: {}.", file, library.error()));
  const auto entry = library.function<Module*()>(BOOST_PP_STRINGIZE(PERWATT_MODULE_ENTRY));
  if (entry == nullptr) throw Error(fmt::format("{} is of another version of perwatt.", file));
  return *entry();
}

}  // namespace perwatt

#include "core/job.hpp"

#include <unistd.h>

#include <cstdlib>

namespace perwatt {

RankResources RankResources::of_this_process(const Path& root) {
  RankResources resources{.cpus = affinity_mask()};
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
        "ZE_AFFINITY_MASK", "ZE_FLAT_DEVICE_HIERARCHY", "ZE_ENABLE_PCI_ID_DEVICE_ORDER"}) {
    if (const char* value = std::getenv(name)) resources.gpu_variables[name] = value;
  }
  for (const auto& [folder, prefix] : {std::pair{"dev", "nvidia"}, {"dev/dri", "renderD"}}) {
    for (const Path& file : list_folder(root / folder, prefix)) {
      if (::access(file.c_str(), R_OK) == 0)
        resources.gpu_files.insert("/" / Path{folder} / file.filename());
    }
  }
  return resources;
}

}  // namespace perwatt

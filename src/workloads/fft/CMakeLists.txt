file(READ butterflies.hpp butterflies)
file(READ gpu/kernel.hpp kernel)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS butterflies.hpp gpu/kernel.hpp)
configure_file(gpu/kernel_text.hpp.in fft_kernel_text.hpp @ONLY)

perwatt_component(fft HOT
  SOURCES candidates.cpp distributed.cpp factors.cpp build_passes.cpp plan_cache.cpp planner.cpp
          problem.cpp test_signal.cpp tuner.cpp cpu/cpu_target.cpp
          gpu/generator.cpp gpu/gpu_target.cpp
  SIMD cpu/simd_kernels.cpp
  USES perwatt_backends)
target_include_directories(perwatt_fft SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(PERWATT_MODULES AND PERWATT_NVCC)
  perwatt_foreign_module(fft-cuda SOURCE cuda/module.cu COMMAND ${nvcc} LINK ${nvcc_link} -lnvrtc)
endif()

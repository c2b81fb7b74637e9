perwatt_component(linpack HOT
  SOURCES panel_messages.cpp factorization.cpp hpl_system.cpp kernel_rates.cpp panel_buffers.cpp prediction.cpp
          residual.cpp row_swap.cpp schedule.cpp sizing.cpp solver.cpp substitution.cpp
          cpu/blocking.cpp cpu/cpu_kernels.cpp cpu/panel.cpp cpu/site_blas.cpp
          gpu/footprint.cpp gpu/gpu_kernels.cpp
  SIMD cpu/simd_kernels.cpp
  USES perwatt_backends perwatt_regions_static)

if(PERWATT_MODULES AND PERWATT_NVCC)
  perwatt_foreign_module(linpack-cuda SOURCE cuda/module.cu COMMAND ${nvcc} LINK ${nvcc_link} -lcublas)
endif()

perwatt_component(linpack HOT
  SOURCES factorization.cpp hpl_system.cpp kernel_rates.cpp prediction.cpp residual.cpp row_swap.cpp
          schedule.cpp sizing.cpp solver.cpp cpu/cpu_kernels.cpp cpu/panel.cpp gpu/gpu_kernels.cpp
  SIMD cpu/simd_kernels.cpp
  USES perwatt_backends perwatt_regions_static)

if(PERWATT_MODULES AND PERWATT_NVCC)
  perwatt_foreign_module(linpack-cuda SOURCE cuda/module.cu COMMAND ${nvcc} LINK ${nvcc_link} -lcublas)
endif()

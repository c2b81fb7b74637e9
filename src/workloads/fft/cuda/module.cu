#include <nvrtc.h>

#include "backends/cuda/platform.hpp"
#include "backends/gpu/runtime.hpp"
#include "workloads/fft/gpu/compiler.hpp"

namespace perwatt::fft {
namespace {

using gpu::check;

class CudaKernel final : public Kernel {
 public:
  CudaKernel(std::string binary, Index shared_bytes, int device)
      : binary_(std::move(binary)), shared_bytes_(shared_bytes), device_(device) {
    gpu::select(device);
    check(cudaLibraryLoadData(&library_, binary_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "load a kernel");
    check(cudaLibraryGetKernel(&kernel_, library_, "pass"), "find a kernel");
    check(cudaKernelSetAttributeForDevice(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          static_cast<int>(shared_bytes), device),
          "reserve shared memory");
  }
  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;
  ~CudaKernel() override { cudaLibraryUnload(library_); }

  void launch(Index blocks, int threads, const void* in, void* out, const void* tables,
              void* stream) const override {
    void* arguments[] = {&in, &out, &tables};
    gpu::select(device_);
    check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel_), static_cast<unsigned>(blocks),
                           threads, arguments, shared_bytes_, static_cast<cudaStream_t>(stream)),
          "start a kernel");
  }

 private:
  /// The driver may read it as late as the first launch.
  std::string binary_;
  Index shared_bytes_;
  int device_;
  cudaLibrary_t library_ = nullptr;
  cudaKernel_t kernel_ = nullptr;
};

class Nvrtc final : public gpu::RuntimeMemory<Compiler> {
 public:
  using RuntimeMemory::RuntimeMemory;

  std::string dialect() override {
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    return architecture() + ", NVRTC " + std::to_string(major) + "." + std::to_string(minor);
  }

  Index shared_bytes() override { return static_cast<Index>(properties_.sharedMemPerBlockOptin); }

  std::string compile(const std::string& source) override {
    const std::string target = "-arch=" + architecture();
    const char* options[] = {target.c_str(), "-std=c++17", "-default-device"};
    nvrtcProgram program = nullptr;
    nvrtcCreateProgram(&program, source.c_str(), "pass.cu", 0, nullptr, nullptr);
    const nvrtcResult status = nvrtcCompileProgram(program, 3, options);
    std::size_t size = 0;
    std::string text;
    const auto fetch = [&](auto get_size, auto get) {
      get_size(program, &size);
      text.resize(size);
      get(program, text.data());
    };
    if (status == NVRTC_SUCCESS) fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN);
    if (status != NVRTC_SUCCESS) fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    nvrtcDestroyProgram(&program);
    if (status == NVRTC_SUCCESS) return text;
    throw std::runtime_error(std::string{"NVRTC failed with "} + nvrtcGetErrorString(status) +
                             ": " + text);
  }

  std::unique_ptr<Kernel> load(const std::string& binary, Index shared_bytes) override {
    return std::make_unique<CudaKernel>(binary, shared_bytes, device_);
  }

 private:
  [[nodiscard]] std::string architecture() const {
    return "sm_" + std::to_string(10 * properties_.major + properties_.minor);
  }

  cudaDeviceProp properties_ = gpu::properties_of(device_);
};

}  // namespace
}  // namespace perwatt::fft

PERWATT_MODULE(perwatt::gpu::RuntimeModule<perwatt::fft::Compiler, perwatt::fft::Nvrtc>)

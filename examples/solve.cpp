// c++ -std=c++20 solve.cpp -lperwatt && ./a.out

#include <cstdio>
#include <perwatt/linpack.hpp>
#include <vector>

int main() {
  namespace linpack = perwatt::linpack;
  const std::vector<double> a{2, 1, -1, -3, -1, 2, -2, 1, 2};
  const std::vector<double> b{8, -11, -3};
  try {
    const auto solution =
        linpack::solve({.values = a, .n = 3, .layout = linpack::Layout::row_major}, b);
    std::printf("x = %g %g %g\n", solution.x[0], solution.x[1], solution.x[2]);
  } catch (const perwatt::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

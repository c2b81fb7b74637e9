// c++ regions.cpp $(pkg-config --cflags --libs perwatt-regions) && perwatt measure -- ./a.out

#include <algorithm>
#include <cstdio>
#include <perwatt/regions.hpp>
#include <random>
#include <vector>

int main() {
  const perwatt::Region all{"all"};
  std::vector<unsigned long> numbers(1'000'000);
  {
    const perwatt::Region generating{"generate"};
    std::generate(numbers.begin(), numbers.end(), std::mt19937{});
  }
  const perwatt::Region sorting{"sort"};
  std::sort(numbers.begin(), numbers.end());
  sorting.add_work(static_cast<double>(numbers.size()));
  std::printf("median %lu\n", numbers[numbers.size() / 2]);
}

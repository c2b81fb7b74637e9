#include "workloads/nbody/particle_table.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <fstream>

#include "core/text.hpp"

namespace perwatt::nbody {
namespace {

class TableFile : public testing::Test {
 protected:
  void TearDown() override { remove(file_); }

  std::vector<Particle> read(const std::string& text) {
    std::ofstream{file_} << text;
    return read_particle_table(file_).particles;
  }

  Path file_ = testing::TempDir() + "particles-" + std::to_string(::getpid()) + ".csv";
};

RC_GTEST_FIXTURE_PROP(TableFile, AnySeparatorHeaderAndLineEndGiveTheSameParticles, ()) {
  using Text = std::string;
  const auto separator =
      *rc::gen::element<Text>(",", ", ", ";", "\t", " ", "   ", " \t", "|", " | ");
  const auto ending = *rc::gen::element<Text>("\n", "\r\n", "\r", "\n\n");
  std::vector<Particle> particles(*rc::gen::inRange(1, 5));
  const auto above =
      *rc::gen::element<Text>("", "# a comment, with 3 words\n", "Cluster of 12 stars\n",
                              fmt::format("{}\n", particles.size()));
  const auto header = *rc::gen::element<Text>("", "mass,x,y,z,vx,vy,vz", "# M,X,Y,Z,V_x,V_y,V_z");
  const bool has_commas = separator[0] != ',' && *rc::gen::arbitrary<bool>();
  Text text = above + replaced(header, ",", separator) + ending;
  for (Particle& p : particles) {
    const auto number = [] { return *rc::gen::inRange(-99'999, 99'999) / 7.0; };
    p = {std::abs(number()), {number(), number(), number()}, {number(), number(), number()}};
    const Text row =
        fmt::format("{} {} {}", p.mass, fmt::join(p.position, " "), fmt::join(p.velocity, " "));
    text += replaced(replaced(row, ".", has_commas ? "," : "."), " ", separator) + ending;
  }
  RC_LOG() << text;
  RC_ASSERT(read(text) == particles);
}

RC_GTEST_FIXTURE_PROP(TableFile, AnyTextIsReadOrRefused, ()) {
  const auto text =
      *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"11 2,,;\t\n\"xyzm-.e#"}));
  try {
    RC_ASSERT(!read("m x y z vx vy vz\n" + text).empty());
  } catch (const InputError& error) {
    RC_ASSERT(std::string{error.what()}.starts_with(file_.string()));
  }
}

TEST_F(TableFile, TakesNamedColumnsInAnyOrderAmongOthers) {
  EXPECT_EQ(read("name,x [au],y,z,vx,vy,vz,Mass (Msun)\n\"Earth, the\",1,2,3,4,5,6,3D-6\n"),
            (std::vector<Particle>{{3e-6, {1, 2, 3}, {4, 5, 6}}}));
}

TEST_F(TableFile, LosesNoParticleToTheLayout) {
  const std::vector<Particle> both{{2, {0, 0, 0}, {0, 0, 0}}, {1, {1, 0, 0}, {0, 1.5, 0}}};
  for (const char* text :
       {"name,m,x,y,z,vx,vy,vz\nBody #1,2,0,0,0,0,0,0\n#2,1,1,0,0,0,1.5,0 # small, fast\n",
        "2 0.0\n2 0 0 0 0 0 0\n# 9 9 9 9 9 9 9\n1 1 0 0 0 1.5 0 # the second\n",
        ("#M_[kg]\tx\t\ty\t\tz\t\tvx\tvy\tvz\tM(t=0)_[kg]\n"
         "2\t0\t0\t0\t0\t0\t0\t\t7\n1\t1\t0\t0\t0\t1.5\t0\t\t7\n"),
        "# x,y,z,vx,vy,vz,m\n# made on a day with no name\n0 0 0 0 0 0 2\n1 0 0 0 1.5 0 1\n",
        "m x y z vx vy vz\nkg m m m m/s m/s m/s\n2D0 0 0 0 0 0 0\n1 +1 0 0 0 1.5 0\n"})
    EXPECT_EQ(read(text), both) << text;
}

TEST_F(TableFile, NamesTheLineAndTheFault) {
  const std::string good = "1 0 0 0 0 0 0\n";
  for (const auto& [text, fault] : std::vector<std::pair<std::string, std::string>>{
           {good + "1 2 3\n", "line 2: it has 3 values"},
           {"1 2 3\n" + good, "line 1: it has 3 values"},
           {good + "1 1 0 0 0 0 0 0\n", "line 2: it has 8 values"},
           {good + "\n1 NaN 0 0 0 0 0\n", "line 3: x is NaN"},
           {good + "nan nan nan nan nan nan nan\n", "line 2: mass is nan"},
           {good + "#REF! 1 0 0 0 0 0\n", "line 2: mass is '#REF!'"},
           {good + "-1 1 0 0 0 0 0\n", "line 2: the mass is negative"},
           {"m,x,y,z,vx,vy,vz\n1,2,,4,5,6,7\n", "line 2: y is missing"},
           {"m,x,y,z,vx,vy,vz\n1\n" + good, "line 2: it has 1 cell,"},
           {"x,y,z,vx,vy,vz\n1,2,3,4,5,6\n", "line 1: the header has no column for mass"},
           {"a,b,c,d,e,f,g\n1,2,3,4,5,6,7\n", "line 1: its columns are not named"},
           {"3 0.0\n" + good, "count of 3 particles, and has 1"},
           {fmt::format("{0}{0}end of file\n", good), "line 3: it has 3 values"},
           {fmt::format("name m x y z vx vy vz\nSun {0}Total {0}", good),
            "line 3: this row holds totals"},
           {"1 1 0 0 0 0 0\n2 3 0 0 0 1 0\n3 4 0 0 0 1 0\n", "line 3: this row holds totals"},
           {"only a title\n", "has no rows"}}) {
    const std::string& table = text;
    EXPECT_THAT([&] { read(table); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(fault)));
  }
}

}  // namespace
}  // namespace perwatt::nbody

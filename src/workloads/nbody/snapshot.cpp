#include "workloads/nbody/snapshot.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "backends/backend.hpp"
#include "core/input_file.hpp"
#include "core/parse.hpp"
#include "core/user.hpp"
#include "workloads/nbody/checks.hpp"
#include "workloads/nbody/hdf5/snapshot_module.hpp"
#include "workloads/nbody/names.hpp"

namespace perwatt::nbody {
namespace {

constexpr std::string_view name_prefix = "snapshot_";

template <class Field>
constexpr std::size_t columns_of = std::is_same_v<Field, Vector> ? 3 : 1;

SnapshotModule& hdf5() { return static_cast<SnapshotModule&>(load_module("nbody-hdf5")); }

/// Calls visit(name, field) for each number that a file keeps, so that writing and reading agree.
template <class AnySnapshot, class Visit>
void each_number(AnySnapshot& snapshot, Visit visit) {
  visit("step", snapshot.step);
  visit("last_step", snapshot.last_step);
  visit("steps_between", snapshot.steps_between);
  visit("time_step", snapshot.options.time_step);
  visit("softening", snapshot.options.softening);
  visit("gravity", snapshot.options.gravity);
  visit("eta", snapshot.options.eta);
  visit("initial_kinetic_energy", snapshot.initial.kinetic_energy);
  visit("initial_potential_energy", snapshot.initial.potential_energy);
  visit("initial_momentum_x", snapshot.initial.momentum[0]);
  visit("initial_momentum_y", snapshot.initial.momentum[1]);
  visit("initial_momentum_z", snapshot.initial.momentum[2]);
  visit("initial_momentum_scale", snapshot.initial.momentum_scale);
  visit("worst_energy_error", snapshot.worst_energy_error);
}

template <class AnyOptions, class Visit>
void each_choice(AnyOptions& options, Visit visit) {
  visit("integrator", options.integrator);
  visit("precision", options.precision);
  visit("kernel", options.kernel);
}

template <class AnyState, class Visit>
void each_array(AnyState& state, Visit visit) {
  visit("mass", state.particles, &Particle::mass);
  visit("position", state.particles, &Particle::position);
  visit("velocity", state.particles, &Particle::velocity);
  visit("hermite_acceleration", state.hermite, &HermiteMemory::acceleration);
  visit("hermite_jerk", state.hermite, &HermiteMemory::jerk);
  visit("hermite_time_step", state.hermite, &HermiteMemory::time_step);
}

template <class Map>
const auto& required(const Map& map, const std::string& name) {
  const auto found = map.find(name);
  if (found == map.end()) throw InputError("it has no " + name);
  return found->second;
}

Snapshot decode(const SnapshotContent& content) {
  if (!content.numbers.contains("format"))
    throw InputError(
        "it is HDF5, but not perwatt's. Save its particles as a table of mass, x, y, z, vx, vy and "
        "vz");
  if (const double format = required(content.numbers, "format"); format != snapshot_format)
    throw InputError(
        fmt::format("it has format {}, and this perwatt reads {}", format, snapshot_format));
  Snapshot snapshot;
  each_number(snapshot, [&]<class Number>(const std::string& name, Number& field) {
    const double value = required(content.numbers, name);
    if (!std::isfinite(value) || (std::is_integral_v<Number> && (value < 0 || value > 0x1p53)))
      throw InputError(fmt::format("its {} is {}", name, value));
    field = static_cast<Number>(value);
  });
  each_choice(snapshot.options, [&]<class Enum>(const std::string& name, Enum& field) {
    const auto value = named<Enum>(required(content.texts, name));
    if (!value) throw InputError("its " + name + " is unknown");
    field = *value;
  });
  const std::size_t count = required(content.arrays, "mass").values.size();
  snapshot.state.particles.resize(count);
  if (snapshot.options.integrator == Integrator::hermite) snapshot.state.hermite.resize(count);
  each_array(snapshot.state,
             [&]<class Row, class Field>(const std::string& name, std::vector<Row>& rows,
                                         Field Row::*field) {
               if (rows.empty()) return;
               const auto& [columns, values] = required(content.arrays, name);
               if (columns != columns_of<Field> || values.size() != count * columns)
                 throw InputError("its " + name + " has the wrong shape");
               for (std::size_t i = 0; i < count; ++i)
                 std::memcpy(&(rows[i].*field), &values[i * columns], sizeof(Field));
             });
  return snapshot;
}

}  // namespace

std::string snapshot_name(long step) { return fmt::format("{}{:06}.h5", name_prefix, step); }

std::optional<long> step_of(const Path& file) {
  const std::string stem = file.stem();
  if (file.extension() != ".h5" || !stem.starts_with(name_prefix)) return std::nullopt;
  return parse_integer(stem.substr(name_prefix.size()));
}

std::string hdf5_bytes(const Snapshot& snapshot, const std::vector<Force>& forces) {
  SnapshotContent content{.numbers = {{"format", snapshot_format}, {"time", snapshot.time()}}};
  each_number(snapshot, [&](const char* name, auto value) {
    content.numbers[name] = static_cast<double>(value);
  });
  each_choice(snapshot.options,
              [&](const char* name, auto value) { content.texts[name] = name_of(value); });
  const auto add = [&]<class Row, class Field>(const char* name, const std::vector<Row>& rows,
                                               Field Row::*field) {
    if (rows.empty()) return;
    auto& [columns, values] = content.arrays[name];
    columns = columns_of<Field>;
    values.resize(rows.size() * columns);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::memcpy(&values[i * columns], &(rows[i].*field), sizeof(Field));
  };
  each_array(snapshot.state, add);
  add("acceleration", forces, &Force::acceleration);
  add("potential", forces, &Force::potential);
  return hdf5().encode(content);
}

std::string xdmf_text(const Snapshot& snapshot) {
  const std::size_t count = snapshot.state.particles.size();
  const auto data = [&](const char* name, bool is_vector) {
    return fmt::format(
        R"(<DataItem Format="HDF" Precision="8" Dimensions="{}{}">{}:/particle/{}</DataItem>)",
        count, is_vector ? " 3" : "", snapshot_name(snapshot.step), name);
  };
  std::string attributes;
  for (const auto& [name, is_vector] : {std::pair{"mass", false},
                                        {"velocity", true},
                                        {"acceleration", true},
                                        {"potential", false}}) {
    attributes +=
        fmt::format("<Attribute Name=\"{}\" AttributeType=\"{}\" Center=\"Node\">{}</Attribute>\n",
                    name, is_vector ? "Vector" : "Scalar", data(name, is_vector));
  }
  return fmt::format(R"(<?xml version="1.0"?>
<Xdmf Version="3.0"><Domain><Grid Name="particles">
<Time Value="{}"/>
<Topology TopologyType="Polyvertex" NumberOfElements="{}" NodesPerElement="1"/>
<Geometry GeometryType="XYZ">{}</Geometry>
{}</Grid></Domain></Xdmf>
)",
                     snapshot.time(), count, data("position", true), attributes);
}

bool is_hdf5(const Path& file) {
  std::error_code absent;
  std::string start(4, ' ');
  if (is_regular_file(file, absent)) InputFile{file}.read(start.data(), start.size());
  return file.extension() == ".h5" || start == "\x89HDF";
}

Snapshot read_snapshot(const Path& file) {
  SnapshotModule& reader = hdf5();
  const UsersFileRights as_user;
  if (!File::open(file, O_RDONLY))
    throw InputError(fmt::format("Cannot read {}: {}.", file.string(), error_text(errno)));
  std::vector<std::string> arrays;
  const State none;
  each_array(none, [&](const char* name, const auto& /*rows*/, auto /*field*/) {
    arrays.emplace_back(name);
  });
  try {
    return decode(reader.decode(file, arrays, most_particles));
  } catch (const std::runtime_error& error) {
    throw InputError(
        fmt::format("{} cannot be read as a snapshot: {}.", file.string(), error.what()));
  }
}

}  // namespace perwatt::nbody

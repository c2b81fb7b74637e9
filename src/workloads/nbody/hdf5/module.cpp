#include <hdf5.h>

#include <algorithm>
#include <stdexcept>

#include "workloads/nbody/hdf5/snapshot_module.hpp"

namespace perwatt::nbody {
namespace {

template <class Status>
Status checked(Status status, const std::string& what) {
  if (status < 0) throw std::runtime_error("HDF5 failed on " + what);
  return status;
}

class Handle {
 public:
  Handle(hid_t id, const std::string& what) : id_(checked(id, what)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

void write_attribute(hid_t file, const std::string& name, hid_t type, const void* value) {
  const Handle scalar{H5Screate(H5S_SCALAR), name};
  const Handle attribute{H5Acreate2(file, name.c_str(), type, scalar, H5P_DEFAULT, H5P_DEFAULT),
                         name};
  checked(H5Awrite(attribute, type, value), name);
}

void write_array(hid_t group, const std::string& name, const SnapshotContent::Array& array) {
  const int rank = array.columns == 1 ? 1 : 2;
  const hsize_t shape[] = {array.values.size() / array.columns, array.columns};
  const hsize_t chunk[] = {std::min<hsize_t>(shape[0], 4096), array.columns};
  const Handle space{H5Screate_simple(rank, shape, nullptr), name},
      layout{H5Pcreate(H5P_DATASET_CREATE), name};
  H5Pset_chunk(layout, rank, chunk);
  H5Pset_fletcher32(layout);
  H5Pset_obj_track_times(layout, false);
  const Handle dataset{
      H5Dcreate2(group, name.c_str(), H5T_IEEE_F64LE, space, H5P_DEFAULT, layout, H5P_DEFAULT),
      name};
  checked(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.values.data()),
          name);
}

/// Attributes of other types, which a user may have added, are skipped.
void read_attribute(hid_t file, const std::string& name, SnapshotContent& content) {
  const Handle attribute{H5Aopen(file, name.c_str(), H5P_DEFAULT), name};
  const Handle type{H5Aget_type(attribute), name}, space{H5Aget_space(attribute), name};
  if (H5Sget_simple_extent_npoints(space) != 1) return;
  if (H5Tget_class(type) == H5T_FLOAT || H5Tget_class(type) == H5T_INTEGER) {
    checked(H5Aread(attribute, H5T_NATIVE_DOUBLE, &content.numbers[name]), name);
  } else if (H5Tis_variable_str(type) > 0) {
    char* text = nullptr;
    checked(H5Aread(attribute, type, static_cast<void*>(&text)), name);
    content.texts[name] = text != nullptr ? text : "";
    H5free_memory(text);
  }
}

SnapshotContent::Array read_array(hid_t group, const std::string& name, std::size_t most_rows) {
  const Handle dataset{H5Dopen2(group, name.c_str(), H5P_DEFAULT), name},
      space{H5Dget_space(dataset), name};
  hsize_t shape[H5S_MAX_RANK] = {1, 1};
  if (H5Sget_simple_extent_dims(space, shape, nullptr) > 2 || shape[0] > most_rows || shape[1] > 3)
    throw std::runtime_error("its " + name + " is too large");
  SnapshotContent::Array array{shape[1], std::vector<double>(shape[0] * shape[1])};
  checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.values.data()),
          name);
  return array;
}

herr_t note_attribute(hid_t /*file*/, const char* name, const H5A_info_t* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

class Hdf5 final : public SnapshotModule {
 public:
  Hdf5() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

  std::string encode(const SnapshotContent& content) override {
    const Handle in_memory{H5Pcreate(H5P_FILE_ACCESS), "a new file"};
    H5Pset_fapl_core(in_memory, 1 << 20, false);
    // HDF5 first reads a file of that name, if there is one.
    const Handle file{H5Fcreate("/dev/null/snapshot", H5F_ACC_TRUNC, H5P_DEFAULT, in_memory),
                      "a new file"};
    const Handle string{H5Tcopy(H5T_C_S1), "a text"};
    H5Tset_size(string, H5T_VARIABLE);
    for (const auto& [name, number] : content.numbers)
      write_attribute(file, name, H5T_NATIVE_DOUBLE, &number);
    for (const auto& [name, text] : content.texts) {
      const char* characters = text.c_str();
      write_attribute(file, name, string, static_cast<const void*>(&characters));
    }
    const Handle group{H5Gcreate2(file, "particle", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                       "particle"};
    for (const auto& [name, array] : content.arrays) write_array(group, name, array);
    checked(H5Fflush(file, H5F_SCOPE_GLOBAL), "the file");
    std::string bytes(checked(H5Fget_file_image(file, nullptr, 0), "the file"), '\0');
    checked(H5Fget_file_image(file, bytes.data(), bytes.size()), "the file");
    return bytes;
  }

  SnapshotContent decode(const std::string& path, const std::vector<std::string>& arrays,
                         std::size_t most_rows) override {
    const Handle file{H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT),
                      "the file, which is cut short or of another kind"};
    std::vector<std::string> attributes;
    checked(H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, note_attribute, &attributes),
            "the attributes");
    SnapshotContent content;
    for (const std::string& name : attributes) read_attribute(file, name, content);
    if (!content.numbers.contains("format")) return content;
    const Handle group{H5Gopen2(file, "particle", H5P_DEFAULT), "the group named particle"};
    for (const std::string& name : arrays) {
      if (H5Lexists(group, name.c_str(), H5P_DEFAULT) > 0)
        content.arrays[name] = read_array(group, name, most_rows);
    }
    return content;
  }
};

}  // namespace
}  // namespace perwatt::nbody

PERWATT_MODULE(perwatt::nbody::Hdf5)

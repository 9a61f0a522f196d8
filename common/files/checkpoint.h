// A model's tensors by name, in one safetensors file or in many.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "common/files/safetensors.h"

namespace stepgemm {

// A shard is opened only for a tensor in it, so the others need not have been downloaded.
// Everything here may throw InputError.
class Checkpoint {
 public:
  // Takes a safetensors file, the index of a sharded model, or a folder with either.
  explicit Checkpoint(const std::filesystem::path& path);

  // If this is one shard of a model whose index lies beside it, adds the rest of that model.
  void add_other_shards();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::set<std::filesystem::path>& files() const { return files_; }
  [[nodiscard]] bool contains(const std::string& name) const { return shards_.contains(name); }
  // An empty name means the only tensor.
  [[nodiscard]] StoredTensor at(const std::string& name) const;
  // For messages: some of the names that begin with `prefix`, and first those that hold `part`.
  [[nodiscard]] std::string some_names(std::string_view prefix, std::string_view part) const;

 private:
  void add_index(const std::filesystem::path& index);
  void add_file(const std::filesystem::path& file);

  std::filesystem::path path_;
  std::set<std::filesystem::path> files_;
  // The files that hold each tensor. More than one is an error only if that tensor is asked for.
  std::map<std::string, std::set<std::filesystem::path>> shards_;
};

}  // namespace stepgemm

#include "common/files/checkpoint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/errors.h"
#include "common/files/json_field.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndexEnding = ".safetensors.index.json";
constexpr size_t kNamesInMessage = 8;

// macOS leaves a hidden file of the same ending beside each.
std::set<fs::path> files_in(const fs::path& folder, std::string_view ending) {
  std::set<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename();
    if (name.ends_with(ending) && !name.starts_with('.')) files.insert(file);
  }
  return files;
}

}  // namespace

Checkpoint::Checkpoint(const fs::path& path) : path_(path) {
  if (!fs::is_directory(path)) {
    path.string().ends_with("index.json") ? add_index(path) : add_file(path);
    return;
  }
  for (const fs::path& index : files_in(path, kIndexEnding)) add_index(index);
  for (const fs::path& file : files_in(path, ".safetensors")) {
    if (!files_.contains(file)) add_file(file);
  }
  if (files_.empty()) throw InputError(path.string() + " is a folder without a .safetensors file");
}

void Checkpoint::add_index(const fs::path& index) {
  const MappedFile file(index);
  files_.insert(index);
  try {
    const JsonField map = JsonField::parse(file.bytes())["weight_map"];
    for (const std::string& name : map.names()) {
      shards_[name].insert(*files_.insert(index.parent_path() / map[name].text()).first);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read the index {}: {}", index.string(), error.what()));
  }
}

void Checkpoint::add_file(const fs::path& file) {
  files_.insert(file);
  for (const StoredTensor& tensor : read_tensors(file)) shards_[tensor.name].insert(file);
}

void Checkpoint::add_other_shards() {
  if (files_ != std::set{path_}) return;
  const fs::path shard = fs::absolute(path_);
  for (const fs::path& index : files_in(shard.parent_path(), kIndexEnding)) {
    Checkpoint whole(index);
    if (!whole.files_.contains(shard)) continue;
    shards_.merge(whole.shards_);
    files_.merge(whole.files_);
  }
}

StoredTensor Checkpoint::at(const std::string& name) const {
  if (name.empty() && shards_.size() != 1) {
    throw InputError(fmt::format("{0} holds {1} tensors: name one, as in {0}:{2}", path_.string(),
                                 shards_.size(),
                                 shards_.empty() ? "TENSOR" : shards_.begin()->first));
  }
  const auto found = name.empty() ? shards_.begin() : shards_.find(name);
  if (found == shards_.end()) {
    throw InputError(fmt::format("{} has no tensor '{}'. It holds {}", path_.string(), name,
                                 some_names("", name)));
  }
  const std::string shard = *found->second.begin();
  if (found->second.size() > 1) {
    throw InputError(fmt::format("'{}' is in both {} and {}: name one file, or one index",
                                 found->first, shard, found->second.rbegin()->string()));
  }
  for (const StoredTensor& tensor : read_tensors(shard)) {
    if (tensor.name == found->first) return tensor;
  }
  throw InputError(fmt::format("the index puts '{}' in {}, which lacks it", found->first, shard));
}

std::string Checkpoint::some_names(std::string_view prefix, std::string_view part) const {
  std::vector<std::string> names;
  for (const auto& held : shards_) {
    if (held.first.starts_with(prefix)) names.push_back(held.first);
  }
  std::ranges::stable_partition(
      names, [&](const std::string& name) { return name.find(part) != std::string::npos; });
  if (const size_t count = names.size(); count > kNamesInMessage) {
    names.resize(kNamesInMessage);
    names.push_back(fmt::format("and {} more", count - kNamesInMessage));
  }
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

}  // namespace stepgemm

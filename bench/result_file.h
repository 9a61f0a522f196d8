// The JSON files that `bench`, `tune` and `accuracy` write, and that website/report reads.
#pragma once

#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "bench/measure.h"

namespace stepgemm {

using Json = nlohmann::ordered_json;

constexpr int kResultVersion = 1;

// The fields that every kind of file begins with: format, version and environment.
Json result_header(std::string_view format, const Device& device);

// To the six digits that a file keeps.
double rounded(double figure);

Json measurement_json(const Measurement& measurement);

// Whole or not at all. Throws InputError.
void write_result_file(const std::filesystem::path& path, const Json& document);

// Keeps what is known so far in FILE.partial, so that a run which dies loses neither that nor an
// earlier FILE. Writes nothing if the path is empty.
class ResultWriter {
 public:
  // The items go into the array `field`. `device` must outlive the object.
  ResultWriter(const std::filesystem::path& path, std::string_view format, std::string field,
               const Device& device);

  void add(const std::vector<Json>& items);
  // `more` are further fields of the file.
  void finish(const Json& more = Json::object()) const;

 private:
  void write(const std::filesystem::path& path, const Json& more) const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::string field_;
  std::shared_future<Json> header_;
  std::vector<Json> items_;
};

}  // namespace stepgemm

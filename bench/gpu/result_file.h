// The JSON files that `bench` and `accuracy` write, and that bench/report reads.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "bench/gpu/measure.h"

namespace stepgemm {

using Json = nlohmann::ordered_json;

// The fields that both kinds of file begin with: format, version and environment.
Json result_header(std::string_view format, const Device& device);

Json measurement_json(const Measurement& measurement);

// Whole or not at all. Throws InputError.
void write_result_file(const std::filesystem::path& path, const Json& document);

}  // namespace stepgemm

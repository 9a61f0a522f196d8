// What a result file holds, and what a run that dies leaves behind.
#include "bench/result_file.h"

#include "common/runtime/emulator_device.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

class ResultFile : public Scratch {
 protected:
  Json read(std::string_view name) { return Json::parse(try_read_file(path(name)).value_or("")); }

  Trial trial_ = {"large", {1000, 2000, 4000}, {step_entry(parse_contender("auto"))}};
  Measurement measurement_ = {.trial = &trial_, .entry = trial_.entries.data()};
};

TEST_F(ResultFile, RecordsTheStepAndTheConstantsThatRan) {
  measurement_.relative_error = 0.00166;
  measurement_.microseconds = 16;
  measurement_.sustained_microseconds = 30;
  measurement_.kernel = {
      .settings = {}, .constants = {{"kStages", 4}}, .blocks = 132, .registers = 168};
  Json expected = Json::parse(R"({
      "group": "large", "shape": "1000x2000x4000", "contender": "auto", "step": null,
      "baseline": "cublaslt_block", "passed": true, "relative_error": 0.00166,
      "microseconds": 16, "tflops": 1000, "sustained_tflops": 533.333,
      "constants": {"kStages": 4}, "blocks": 132, "registers": 168, "spilled_bytes": 0})");
  expected["step"] = trial_.entries[0].contender->step->number;
  EXPECT_EQ(measurement_json(measurement_), expected);
}

TEST_F(ResultFile, RecordsAFailureInAnyEncoding) {
  measurement_.failure = "caf\xE9.cu";
  write_result_file(path("out.json"), measurement_json(measurement_));
  const Json row = read("out.json");
  EXPECT_EQ(row["passed"], false);
  EXPECT_EQ(row["failure"], "caf\uFFFD.cu");
  EXPECT_FALSE(row.contains("tflops"));
}

TEST_F(ResultFile, HasALineForEachRow) {
  constexpr std::string_view kText = R"({
 "flat": {"a":1},
 "none": [],
 "sweeps": [
  {
   "rows": [
    ["a",1,null],
    {"b":{"c":2}}
   ]
  }
 ]
}
)";
  write_result_file(path("out.json"), Json::parse(kText));
  EXPECT_EQ(try_read_file(path("out.json")), kText);
}

TEST_F(ResultFile, ReplacesAnEarlierOneOnlyAtTheEnd) {
  const std::unique_ptr<Device> device = open_emulator();
  ResultWriter writer(write("out.json", "earlier"), "stepgemm-test", "items", *device);
  writer.add({1, 2});
  writer.add({3});
  EXPECT_EQ(try_read_file(path("out.json")), "earlier");
  EXPECT_EQ(read("out.json.partial")["items"], Json::parse("[1, 2, 3]"));

  writer.finish();
  const Json file = read("out.json");
  EXPECT_EQ(file["format"], "stepgemm-test");
  EXPECT_EQ(file["version"], 1);
  EXPECT_EQ(file["environment"]["card"], device->name());
  EXPECT_EQ(file["items"], Json::parse("[1, 2, 3]"));
  EXPECT_FALSE(std::filesystem::exists(path("out.json.partial")));
}

}  // namespace
}  // namespace stepgemm

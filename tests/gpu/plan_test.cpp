// From options or a plan file to the list of what is timed.
#include "bench/plan.h"

#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

std::vector<std::string> names(const std::vector<Trial>& trials) {
  std::vector<std::string> all;
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries) all.push_back(benchmark_name(trial, entry));
  }
  return all;
}

std::vector<Trial> from_options(const std::vector<std::string>& contenders,
                                const std::vector<Shape>& shapes = {{1, 8, 16}}) {
  BenchOptions options;
  options.contenders = contenders;
  options.shapes = shapes;
  return plan_trials(options);
}

class PlanFile : public Scratch {
 protected:
  std::vector<Trial> from_plan(std::string_view text) {
    BenchOptions options;
    options.plan = write("plan.json", text);
    return plan_trials(options);
  }

  std::vector<Trial> from_group(const std::string& fields) {
    return from_plan(R"({"groups": [{"name": "g", )" + fields + "}]}");
  }
};

TEST_F(PlanFile, AddsEachRecipesBaselineAndTheCeiling) {
  EXPECT_THAT(
      names(from_options({"pipeline:kStages=2", "7"})),
      ElementsAre("bench/1x8x16/05:kStages=2", "bench/1x8x16/07", "bench/1x8x16/cublaslt_tensor",
                  "bench/1x8x16/cublaslt_block", "bench/1x8x16/cublaslt_fast"));
}

TEST_F(PlanFile, TimesCastsApartAndWithoutCublaslt) {
  EXPECT_THAT(names(from_options({"20"}, {})),
              ElementsAre("bench/16384x16384x7168/20", "bench/4096x4096x7168/20"));
  std::vector<Trial> trials =
      from_group(R"("shapes": "1x8x16", "contenders": ["20:kHints=0", "5"])");
  EXPECT_THAT(names(take_work(trials, Work::kCast)), ElementsAre("g/1x8x16/20:kHints=0"));
  EXPECT_THAT(names(trials), ElementsAre("g/1x8x16/05", "g/1x8x16/cublaslt_tensor"));
  trials = ladder_trials(all_steps(), {1, 8, 16});
  EXPECT_THAT(names(take_work(trials, Work::kCast)), ElementsAre("ladder-casts/1x8x16/20"));
}

TEST_F(PlanFile, GivesGroupsToTheGroupedStepsAlone) {
  EXPECT_THAT(
      names(from_options({}, {{5, 8, 16, {3, 0}}})),
      ElementsAre("bench/5x8x16:3,0/14", "bench/5x8x16:3,0/15", "bench/5x8x16:3,0/cublaslt_block"));
  EXPECT_THAT(names(from_options({})), Not(Contains("bench/1x8x16/14")));
  EXPECT_THAT(names(ladder_trials(gemm_steps(), {129, 8, 16})),
              Contains(testing::MatchesRegex("ladder-grouped/.*/15")));
  for (const auto& [contender, cause] :
       std::map<std::string, std::string>{{"13", "needs a grouped step"},
                                          {"auto", "name a grouped step"},
                                          {"cublaslt_fast", "cannot multiply groups"}}) {
    const std::vector contenders = {contender};
    EXPECT_THAT([&] { from_options(contenders, {{5, 8, 16, {3}}}); }, refuses(cause));
  }
  EXPECT_THAT([] { from_options({"15"}, {{5, 8, 16, {0, 0}}}); }, refuses("nothing to time"));
}

TEST_F(PlanFile, TimesBf16BesideItsOwnBaseline) {
  EXPECT_THAT(names(from_options({"19"}, {{5, 8, 16, {3, 0}}})),
              ElementsAre("bench/5x8x16:3,0/19", "bench/5x8x16:3,0/cublaslt_bf16"));
  EXPECT_THAT(
      names(ladder_trials(gemm_steps(), {129, 8, 16})),
      testing::IsSupersetOf({"ladder-bf16/129x8x16/19", "ladder-bf16/129x8x16/cublaslt_bf16"}));
}

TEST_F(PlanFile, TimesARepeatedShapeOnce) {
  EXPECT_EQ(from_options({"7"}, {{1, 8, 16}, {2, 8, 16}, {1, 8, 16}}).size(), 2);
}

TEST_F(PlanFile, GivesAutoTheSelectedStepOfEachShape) {
  constexpr int kSms = 132;
  std::vector<Trial> trials = from_options({"auto", "01"}, {{1, 4096, 7168}, {4096, 4096, 4096}});
  select_steps(trials, kSms);
  for (const Trial& trial : trials) {
    const Step& selected = select_step(trial.shape, kSms);
    EXPECT_EQ(trial.entries[0].name, "auto");
    EXPECT_EQ(trial.entries[0].contender->step, &selected);
    EXPECT_EQ(trial.entries[0].contender->source.file, selected.source().file);
    EXPECT_EQ(trial.entries[1].contender->step->number, 1);
  }
}

TEST_F(PlanFile, ReadsLabelsAndFilesBesideIt) {
  write("shapes.csv", "m,n,k\n2,8,16\n");
  const auto kernel = write("own.cu", "constexpr int kOwn = 1;\n");
  const std::vector<Trial> trials = from_group(R"(
      "shapes_file": "shapes.csv", "shapes": ["3x8x16"], "sustained": true, "baselines": false,
      "contenders": [{"step": "12:kOwn=2", "kernel": "own.cu", "label": "mine"}, {"step": 7}])");
  ASSERT_THAT(names(trials),
              ElementsAre("g/2x8x16/mine", "g/2x8x16/07", "g/3x8x16/mine", "g/3x8x16/07"));
  EXPECT_TRUE(trials[0].sustained);
  EXPECT_EQ(trials[0].entries[0].contender->source.file, kernel);
  EXPECT_EQ(trials[0].entries[0].contender->source.constants, (Constants{{"kOwn", 2}}));
}

TEST_F(PlanFile, NamesWhatIsWrongWithAContender) {
  for (const auto& [contenders, cause] : std::map<std::string, std::string>{
           {R"("99")", "unknown step '99'"},
           {R"("12:kAbsent=1")", "constexpr int kAbsent"},
           {R"("12", "multicast")", "g/1x8x16/12 is asked for twice"},
           {R"("auto:kStages=2")", "auto picks its own kernel"},
           {R"({"step": "auto", "kernel": "k.cu"})", "auto picks its own kernel"},
           {R"({"step": 12, "kernel": "absent.cu"})", "no such file"},
           {R"({"step": 12, "lable": "x"})", "unknown field 'lable'"},
           {R"({"step": "cublaslt_fast", "label": "x"})", "neither a kernel nor a label"},
           {"", "needs a shape and a contender"}}) {
    const std::string fields = R"("shapes": ["1x8x16"], "contenders": [)" + contenders + "]";
    EXPECT_THAT([&] { from_group(fields); }, refuses(cause));
  }
}

TEST_F(PlanFile, NamesWhatIsWrongWithTheFile) {
  EXPECT_THAT([&] { from_plan(R"({"groups": [)"); }, refuses("plan.json: "));
  EXPECT_THAT([&] { from_plan(R"({"groups": []})"); }, refuses("no groups"));
  EXPECT_THAT([&] { from_plan(R"({"version": 2, "groups": []})"); }, refuses("version 1"));
  EXPECT_THAT([&] { from_group(R"("shapes": ["1x9x16"])"); }, refuses("multiple of 8"));
}

TEST_F(PlanFile, NamesAFieldOfTheWrongType) {
  for (const auto& [field, cause] : std::map<std::string, std::string>{
           {R"("sustained": "yes")", R"(groups[0].sustained must be true or false, but is "yes")"},
           {R"("baselines": 0)", "groups[0].baselines must be true or false, but is 0"},
           {R"("layout": null)", "groups[0].layout must be a string, but is null"},
           {R"("shapes_file": ["a"])", "groups[0].shapes_file must be a string, but is a list"},
           {R"("contenders": {})", "groups[0].contenders must be a list, but is an object"},
           {R"("contenders": ["1", 2])", "contenders[1] must be a string or an object, but is 2"},
           {R"("contenders": [{}])", "step must be a string or a step's number, but is missing"},
           {R"("contenders": [{"step": 1.5}])", "step must be a whole number"},
           {R"("contenders": [{"step": 1, "label": 2}])", "contenders[0].label must be a string"},
           {R"("shapes": ["2x8x16"])", R"(an object has the field "shapes" twice)"}}) {
    const std::string fields = R"("shapes": ["1x8x16"], )" + field;
    EXPECT_THAT([&] { from_group(fields); }, refuses(cause));
  }
  EXPECT_THAT([&] { from_group(R"("shapes": [[1, 8, 16]])"); },
              refuses("shapes[0] must be a string"));
  EXPECT_THAT([&] { from_plan(R"({"version": "1"})"); }, refuses("version must be a whole number"));
  EXPECT_THAT([&] { from_plan("[]"); }, refuses("the top level must be an object, but is a list"));
}

TEST_F(PlanFile, TakesALoneStringForAList) {
  EXPECT_THAT(names(from_group(R"("shapes": "1x8x16", "contenders": "7", "baselines": false)")),
              ElementsAre("g/1x8x16/07"));
}

TEST(Ladder, TimesTheDecodeStepOnAShapeOfItsOwn) {
  const Step decode = {.number = 17, .name = "decode", .idea = ""};
  const std::array<const Step*, 3> steps = {&find_step("06"), &find_step("12"), &decode};
  EXPECT_THAT(
      names(ladder_trials(steps, {129, 8, 16})),
      ElementsAre("ladder/129x8x16/06", "ladder/129x8x16/12", "ladder/129x8x16/cublaslt_tensor",
                  "ladder/129x8x16/cublaslt_block", "ladder/129x8x16/cublaslt_fast",
                  "ladder-decode/16x4096x7168/12", "ladder-decode/16x4096x7168/17",
                  "ladder-decode/16x4096x7168/cublaslt_block"));
  const std::vector<std::string> few_rows = names(ladder_trials(steps, {128, 8, 16}));
  EXPECT_THAT(few_rows, Contains("ladder/128x8x16/17"));
  EXPECT_THAT(few_rows, Not(Contains(testing::StartsWith("ladder-decode"))));
}

TEST(LadderTrials, CompareDecodingWithTheStepThatItBuildsOn) {
  const std::array steps = {&find_step(13), &find_step(16), &find_step(17)};
  EXPECT_THAT(names(ladder_trials(steps, {129, 8, 16})), Contains("ladder-decode/16x4096x7168/13"));
}

}  // namespace
}  // namespace stepgemm

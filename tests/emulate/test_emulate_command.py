"""The options of `stepgemm emulate`, its exit codes, and what it refuses."""

import pytest

# One program for many cases, since each compilation takes seconds.
MOODS = r"""#include <cstdio>
#include <cstdlib>
#include <string>
#include "greeting.h"

__global__ void greet() { printf("%s from %d\n", GREETING, NUMBER); }
__global__ void spin(volatile int* flag) { while (*flag == 0) {} }
__global__ void sparse(float* d) {
  asm volatile("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4},"
               "{%4,%4}, {%0,%1,%2,%3}, %4, 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(0));
}

int main(int count, char** words) {
  const std::string mood = count > 1 ? words[1] : "";
  float* data;
  cudaMalloc(&data, 16);
  cudaMemset(data, 0, 16);
  greet<<<1, 1>>>();
  if (mood == "spin") spin<<<1, 1>>>(reinterpret_cast<int*>(data));
  if (mood == "sparse") sparse<<<1, 32>>>(data);
  cudaDeviceSynchronize();
  if (mood == "--sms") {
    cudaDeviceProp card;
    cudaGetDeviceProperties(&card, 0);
    printf("%s, %d SMs, %s\n", card.name, card.multiProcessorCount, words[2]);
  }
  if (mood == "abort") abort();
  return mood == "fail" ? 7 : 0;
}
"""


@pytest.fixture(scope="module")
def moods(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder with spaces")
    (folder / "include").mkdir()
    (folder / "include/greeting.h").write_text('#define GREETING "hello"\n')
    # As an editor on Windows saves it.
    (folder / "moods.cu").write_text(MOODS, encoding="utf-8-sig", newline="\r\n")
    return folder / "moods.cu", "-DNUMBER=3", f"-I{folder}/include"


def test_options_and_arguments_reach_the_program(emulate, moods):
    greeting, card = emulate(*moods, "--sms", 5, "--", "--sms", "a b").stdout.splitlines()
    assert greeting == "hello from 3"
    assert "emulated" in card
    assert card.endswith(", 5 SMs, a b")


@pytest.mark.parametrize(
    ("mood", "code", "message"),
    [
        ("fail", 1, "the program ended with 7"),
        ("abort", 1, "ended by a signal"),
        ("spin", 1, "moods.cu:7: __global__ void spin"),
        ("sparse", 2, "mma.sp"),
        ("sparse", 2, "moods.cu:11: "),
    ],
)
def test_the_exit_code_says_how_it_ended(emulate, moods, mood, code, message):
    result = emulate(*moods, "--patience", 1, "--", mood, code=code)
    assert message in result.stderr
    assert result.stdout == "hello from 3\n"


def test_an_edited_header_is_compiled_again(emulate, tmp_path):
    (tmp_path / "main.cu").write_text('#include "code.h"\nint main() { return CODE; }\n')
    for code in (0, 1):
        (tmp_path / "code.h").write_text(f"#define CODE {code}\n")
        emulate("main.cu", code=code)


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("int main() {\n  return missing;\n}\n", ["does not compile", "main.cu(2)"]),
        ("__global__ void alone() {}\n", ["main.cu has no main()"]),
        (
            "int main() {\n  cudaGraph_t graph;\n  return cudaGraphCreate(&graph, 0);\n}\n",
            ["does not model", "cudaGraphCreate", "main.cu:3"],
        ),
        (
            "".join(f"__global__ void k{i}() {{}}\n" for i in range(30))
            + '#ifndef __CUDA_ARCH__\nasm(".error \\"from the host\\"");\n#endif\nint main() {}\n',
            ["does not compile", "from the host"],
        ),
    ],
    ids=["syntax", "no main", "graph", "after many kernels"],
)
def test_a_program_that_cannot_run_is_refused_with_the_cause(emulate, tmp_path, text, messages):
    (tmp_path / "main.cu").write_text(text)
    errors = emulate("main.cu", code=2).stderr
    assert all(message in errors for message in messages), errors


def test_bad_arguments_are_refused(emulate, moods):
    assert "PROGRAM.cu" in emulate(code=2).stderr
    assert "cannot read absent.cu" in emulate("absent.cu", code=2).stderr
    assert "--schedule" in emulate(*moods, "--schedule", "x", code=2).stderr
    assert "./run.sh emulate" in emulate(*moods, code=2, STEPGEMM_NVCC="/bin/false").stderr

"""What a learner hears from the compiler, and kernels that do their worst to the program."""

import pytest
from workbench import fault_of, kernel_of

SHAPE = "8x8x16"
STORE = "  d[element] = "
KERNEL = 'extern "C" __global__'


def run_with(workbench, statement, above=""):
    """Runs step 01 with a statement before its store, and returns that statement's place too."""
    workbench.replace(1, KERNEL, f"{above}\n{KERNEL}")
    (place,) = workbench.lines_with(1, STORE)
    workbench.replace(1, STORE, statement + STORE)
    return workbench.run(1, shape=SHAPE), place


@pytest.mark.parametrize(
    ("above", "complaint"),
    [
        ("__device__ int twice(int x) { x *= 2; }", "no return statement"),
        ("inline int twice(int x) { return 2 * x; }", "`twice` lacks __device__"),
        ("template <int kN = 2> constexpr int times(int x) { return kN * x; }", "`times` lacks"),
        ("struct Pair { int x; int get() const { return x; } };", "`get` lacks __device__"),
        ("struct Pair { int x; Pair(int y) : x{y} {} };", "`Pair` lacks __device__"),
        ("namespace own { bool operator!(float2 a) { return true; } }", "lacks __device__"),
        ('__device__ void nap() { asm volatile("nanosleep.u32 1;"); }', "stepgemm emulate"),
        ("__shared__ float everywhere[4];", "inside a function"),
    ],
)
def test_what_cannot_work_is_refused_with_its_line(workbench, above, complaint):
    result, _ = run_with(workbench, "", above)
    (place,) = workbench.lines_with(1, above)
    assert result.returncode == 2
    assert complaint in result.stderr
    assert place in result.stderr
    assert len(result.stderr.splitlines()) < 12


def test_a_step_without_its_device_qualifier_is_refused(workbench):
    workbench.replace(6, "__device__ inline void load(", "inline void load(")
    result = workbench.run(6)
    assert result.returncode == 2
    assert "`load` lacks __device__" in result.stderr


def test_declarations_that_only_look_like_host_code_pass(workbench):
    result, _ = run_with(
        workbench,
        "",
        """
        #define DEVICE __device__ __forceinline__
        DEVICE int once(int x) { return x; }
        #if 0
        int never() { return 0; }
        #endif
        template <int kN> struct Sized { int values[kN]; };
        struct alignas(16) Wide : Sized<ceil_div(8, 2)> {
          int x, y;
          Wide() = default;
          __device__ Wide(int a) : x{a}, y(a) { if (a > 0) { x = 1; } }
          __device__ Wide& operator=(int a) { return *this; }
        };
        constexpr Sized<ceil_div(8, 2)> kSized{};
        constexpr int kTable[ceil_div(3, 2)]{1, 2};
        enum class Kind : int { kOne = ceil_div(1, 1) };
        """,
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_a_warning_is_shown_on_every_run(workbench):
    workbench.replace(4, "uint64_t{1} << 62", "1 << 62")
    for _ in range(2):
        assert "warning: left shift count >= width of type" in workbench.run(4).stderr


@pytest.mark.parametrize(
    ("statement", "above", "fault"),
    [
        ('printf("%s", 1);', "", "invalid operand"),
        ('printf("%n", d);', "", "invalid operand"),
        ("printf((const char*)8);", "", "invalid operand"),
        ("assert(k < 0);", "", "failed assertion"),
        ("sum = deep(k);", "__device__ int deep(int x) { return deep(x + 1) ^ x; }", "trap"),
        ("deep(d);", "__device__ void deep(uint16_t* d) { *d = 0; deep(d); *d = 1; }", "trap"),
        ("((void (*)())a)();", "", "trap"),
        ("__builtin_trap();", "", "trap"),
        ("__builtin_memset(d, 0, k << 20);", "", "global access out of bounds"),
        (
            "int x; for (int* p = &x;; ++p) *(volatile int*)p = 0;",
            "",
            "global access out of bounds",
        ),
        ("while (true) {}", "", "endless loop"),
    ],
)
def test_no_kernel_kills_the_program(workbench, statement, above, fault):
    result, place = run_with(workbench, statement, above)
    assert fault_of(result) == fault, result.stderr
    assert (f"{kernel_of(1)}:" if fault == "trap" else place) in result.stderr


@pytest.mark.parametrize(
    ("statement", "above"),
    [
        ("abort();", 'extern "C" __device__ void abort();'),
        ("", "__device__ int zero; const int kEarly = 1 / zero;"),
    ],
)
def test_a_kernel_runs_no_code_of_the_host(workbench, statement, above):
    result, _ = run_with(workbench, statement, above)
    assert result.returncode == 2
    assert "does not compile" in result.stderr


def test_printf_formats_as_c_does(workbench):
    statement = r'if (element == 0) printf("%5.2f|%-3d|%lx|%s|%c|%*d|%%\n", 0.5f, k, 1UL << 40, '
    result, _ = run_with(workbench, statement + "\"text\", 'c', 3, 7);")
    assert result.stdout.startswith(" 0.50|16 |10000000000|text|c|  7|%\n")


def test_a_loop_that_prints_for_ever_shows_a_few_lines(workbench):
    result, place = run_with(workbench, r'for (int i = 0;; ++i) printf("round %d\n", i);')
    assert fault_of(result) == "endless loop"
    assert place in result.stderr
    assert result.stdout.startswith("round 0\nround 1\n")
    assert len(result.stdout.splitlines()) < 20


@pytest.mark.parametrize("file", [kernel_of(1), kernel_of(1).with_name("e4m3.cuh")])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_file_in_utf_16_is_refused_in_a_line(workbench, file, encoding):
    path = workbench.folder / file
    path.write_bytes(path.read_text().encode(encoding))
    result = workbench.run(1, shape=SHAPE)
    assert result.returncode == 2
    assert file.name in result.stderr
    assert "UTF-16" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_flood_of_errors_is_cut_short(workbench):
    result, _ = run_with(workbench, "", "@ ` \\ x\n" * 5000)
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) < 70


def test_a_device_variable_is_global_memory(workbench):
    above = "__device__ int tickets = 5, last[2]; __device__ const int kTable[2] = {0, 1};"
    result, _ = run_with(workbench, "assert(atomicAdd(&tickets, kTable[1]) >= 5);", above)
    assert result.returncode == 0, result.stderr


def test_a_device_variable_can_be_raced_for(workbench):
    result, _ = run_with(workbench, "last[1] = threadIdx.x;", "__device__ int last[2];")
    assert result.returncode == 1
    assert "race in global memory" in result.stderr and "__device__ variables" in result.stderr


@pytest.mark.parametrize("default", ["1 <= 2", "1 < 2", "1<<2", "kSame<kSame<1>>"])
def test_a_template_hides_nothing_that_follows_it(workbench, default):
    above = (
        "template <int k> constexpr int kSame = k; "
        f"template <int k = {default}> struct Box {{}}; __device__ int tickets;"
    )
    result, _ = run_with(workbench, "atomicAdd(&tickets, 1);", above)
    assert result.returncode == 0, result.stderr

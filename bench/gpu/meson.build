gpu_bench_sources = []
gpu_bench_deps = []

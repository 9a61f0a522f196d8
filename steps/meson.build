# The course, in order. A new step needs its folder and a line here.
step_folders = [
  '01_naive',
  '02_shared_tiles',
  '03_wgmma',
  '04_tma',
  '05_pipeline',
  '06_warp_specialization',
  '07_promotion',
  '08_tma_store',
  '09_jit',
  '10_unaligned_blocks',
  '11_rasterization',
  '12_multicast',
  '13_overlap',
  '14_grouped_contiguous',
  '15_grouped_masked',
  '16_ffma_interleave',
  '17_decode',
  '18_weight_gradient',
  '19_bf16',
  '20_quantize',
  '21_stream_k',
  '22_swiglu',
  '23_gather',
  '24_experts',
]

kernel_files = files('example_relu/kernel.cu', 'options/any_width.cu', 'options/gradient.cu', 'options/kernel.cu', 'options/packed_gradient.cu')
step_sources = files('09_jit/selector.cpp', '17_decode/selector.cpp', '21_stream_k/selector.cpp', 'layer/builder.cpp', 'layer/launches.cpp', 'layer/layer.cpp', 'options/any_width.cpp', 'options/launch.cpp', 'options/recipes.cpp', 'config.cpp', 'step.cpp')
step_names = []
foreach folder : step_folders
  if fs.exists(folder / 'kernel.cu')
    kernel_files += files(folder / 'kernel.cu')
  endif
  step_sources += files(folder / 'launch.cpp')
  step_names += 'X(kStep@0@)'.format(folder.split('_')[0])
endforeach

foreach kernel : ['per_block', 'per_channel', 'per_row', 'scales', 'streams']
  kernel_files += files('20_quantize' / kernel + '.cu')
endforeach

kernel_files += files('22_swiglu/passes.cu', '23_gather/route.cu', '24_experts/alternatives/one_kernel.cu', '24_experts/split.cu', '24_experts/sum.cu')

configure_file(
  output: 'step_list.h',
  configuration: {'FOR_EACH_STEP(X)': ' '.join(step_names)},
)

steps_dep = declare_dependency(
  link_with: static_library(
    'steps',
    step_sources,
    include_directories: root_include,
    dependencies: [fmt_dep, numerics_dep, runtime_dep],
    override_options: ['optimization=2'],
  ),
  include_directories: root_include,
  dependencies: [numerics_dep, runtime_dep],
)

steps_dep = declare_dependency(include_directories: root_include)
kernel_files = []

subdir('numerics')
subdir('emulator')
subdir('runtime')

subdir('numerics')
subdir('files')
subdir('emulator')
subdir('runtime')

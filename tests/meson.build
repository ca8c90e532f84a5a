cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

if fs.is_file('gpu/meson.build')
  subdir('gpu')
endif
if fs.is_file('install/meson.build')
  subdir('install')
endif

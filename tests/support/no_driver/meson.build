# The loader stops at the first file of the right name, so this one hides a real driver.
configure_file(output: 'libcuda.so.1', configuration: {'NOT_A_LIBRARY': true})
no_driver_folder = meson.current_build_dir()

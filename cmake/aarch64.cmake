# The toolchain of `make arm`: Debian's cross compiler, and the libraries that it unpacks in BUILD/sysroot.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(BARN_SYSROOT ${CMAKE_BINARY_DIR}/sysroot CACHE PATH "The tree of arm64 libraries")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES BARN_SYSROOT)
set(CMAKE_SYSROOT ${BARN_SYSROOT})
# The oldest architecture, Armv8.0, is also the quickest to emulate.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -L ${BARN_SYSROOT})

# Programs are this machine's; nothing else may be.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${BARN_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${BARN_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${BARN_SYSROOT}/usr/share/pkgconfig)
set(BARN_VENV ${BARN_SYSROOT}/venv CACHE STRING "Where pyarrow for Arm may be")

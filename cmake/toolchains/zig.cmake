# One toolchain for every target: zig's C compiler, from the ziglang package. The toolkit fills in
# the ORTWHEEL_ variables from a row of targets.toml.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ORTWHEEL_SYSTEM ORTWHEEL_MACHINE ORTWHEEL_ZIG ORTWHEEL_ZIG_TARGET)
set(CMAKE_SYSTEM_NAME "${ORTWHEEL_SYSTEM}")
set(CMAKE_SYSTEM_PROCESSOR "${ORTWHEEL_MACHINE}")
set(CMAKE_C_COMPILER "${ORTWHEEL_ZIG}" cc -target "${ORTWHEEL_ZIG_TARGET}")

# Linking CMake's test program would have zig build a second C runtime, for programs.
set(CMAKE_C_COMPILER_WORKS TRUE)
set(CMAKE_C_COMPILER_FORCED TRUE)
set(CMAKE_C_LINKER_DEPFILE_SUPPORTED FALSE)
set(CMAKE_LINK_DEPENDS_USE_LINKER FALSE)

# The host's strip can't read another platform's files, so the linker strips.
set(CMAKE_STRIP "" CACHE FILEPATH "")
set(CMAKE_C_FLAGS_INIT "-g0")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "-s")

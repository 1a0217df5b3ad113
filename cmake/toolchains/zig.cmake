# One toolchain for every target: zig's C compiler, from the ziglang package. The toolkit fills in
# the ORTWHEEL_ variables from a row of targets.toml.

set(CMAKE_SYSTEM_NAME "${ORTWHEEL_SYSTEM}")
set(CMAKE_SYSTEM_PROCESSOR "${ORTWHEEL_MACHINE}")
set(CMAKE_C_COMPILER "${ORTWHEEL_ZIG}" cc -target "${ORTWHEEL_ZIG_TARGET}")
set(CMAKE_C_FLAGS_INIT "-g0")
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${CMAKE_CURRENT_LIST_DIR}/zig-rules.cmake")

# CMake's probes link programs, and for each zig would spend minutes on building a C runtime.
set(CMAKE_C_COMPILER_ID_RUN TRUE)
set(CMAKE_C_COMPILER_ID Clang)
set(CMAKE_C_COMPILER_VERSION 22)
set(CMAKE_C_COMPILER_FRONTEND_VARIANT GNU)
set(CMAKE_C_STANDARD_COMPUTED_DEFAULT 17)
set(CMAKE_C_EXTENSIONS_COMPUTED_DEFAULT ON)
set(CMAKE_C_COMPILER_FORCED TRUE)
set(CMAKE_LINK_DEPENDS_USE_LINKER FALSE)
set(CMAKE_SKIP_RPATH TRUE)

# The host's strip can't read another platform's files, so the linker strips.
set(CMAKE_STRIP "" CACHE FILEPATH "")
# CMake insists on these two for their platforms. Nothing that we build runs them.
set(CMAKE_INSTALL_NAME_TOOL "${ORTWHEEL_ZIG}")
set(CMAKE_RC_COMPILER "${ORTWHEEL_ZIG}")

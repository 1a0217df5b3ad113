cmake_minimum_required(VERSION 3.26...4.1)
project(ortgpu LANGUAGES C)

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/../../cmake")
find_package(ONNXRuntime 1.24 REQUIRED)
include(StableAbiModule)

file(GLOB sources CONFIGURE_DEPENDS binding/*.c)
add_stable_abi_module(_native ${sources})
target_link_libraries(_native PRIVATE ONNXRuntime::Headers)
if(NOT MSVC)
  target_compile_options(_native PRIVATE -Wall -Wextra -Wno-unused-parameter)
endif()
install(TARGETS _native LIBRARY DESTINATION ortgpu)

cmake_minimum_required(VERSION 3.26...4.1)
project(tinyrun LANGUAGES CXX)

find_package(ONNXRuntime 1.24 REQUIRED COMPONENTS Runtime)
include(StableAbiModule)

add_stable_abi_module(_native native.cpp)
target_link_libraries(_native PRIVATE ONNXRuntime::Runtime)
# Hidden, or every extension in the process would share the C++ header's one pointer to a core.
set_target_properties(_native PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)
install(TARGETS _native LIBRARY DESTINATION tinyrun)

#[=[
Finds the C headers of ONNX Runtime.

  ONNXRuntime_ROOT         where to look first: a folder of headers, or an install prefix
  ONNXRuntime::Headers     the target to link. It has no library: load the core at run time,
                           and call OrtGetApiBase.
  ONNXRuntime_API_VERSION  the headers' ORT_API_VERSION
#]=]

find_path(ONNXRuntime_INCLUDE_DIR onnxruntime_c_api.h
  HINTS ${ONNXRuntime_ROOT} $ENV{ONNXRuntime_ROOT}
  PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session onnxruntime
  NO_CMAKE_FIND_ROOT_PATH)

if(ONNXRuntime_INCLUDE_DIR)
  file(STRINGS "${ONNXRuntime_INCLUDE_DIR}/onnxruntime_c_api.h" _line REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" ONNXRuntime_API_VERSION "${_line}")
  set(ONNXRuntime_VERSION "1.${ONNXRuntime_API_VERSION}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(ONNXRuntime
  REQUIRED_VARS ONNXRuntime_INCLUDE_DIR
  VERSION_VAR ONNXRuntime_VERSION)

if(ONNXRuntime_FOUND AND NOT TARGET ONNXRuntime::Headers)
  add_library(ONNXRuntime::Headers INTERFACE IMPORTED)
  target_include_directories(ONNXRuntime::Headers INTERFACE "${ONNXRuntime_INCLUDE_DIR}")
endif()

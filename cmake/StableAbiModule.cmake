# add_stable_abi_module(<name> <sources>...): an extension module for CPython 3.11 and later.

if(NOT ORTWHEEL_PYTHON_INCLUDE)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
endif()

# Import libraries, made from lists of exports, so that no Windows SDK or Python for Windows is needed.
function(_link_imports name)
  file(GLOB lists "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/toolchains/imports/*.def")
  string(REPLACE "x86_64" "i386:x86-64" machine "${CMAKE_SYSTEM_PROCESSOR}")
  string(REPLACE "aarch64" "arm64" machine "${machine}")
  foreach(list IN LISTS lists ORTWHEEL_PYTHON_DEF)
    cmake_path(GET list STEM stem)
    execute_process(COMMAND "${ORTWHEEL_ZIG}" dlltool -m ${machine} -d "${list}" -l "${stem}.lib"
      WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" COMMAND_ERROR_IS_FATAL ANY)
    target_link_options(${name} PRIVATE "${stem}.lib")
  endforeach()
endfunction()

function(add_stable_abi_module name)
  if(ORTWHEEL_PYTHON_INCLUDE)
    # Crossing: there is no Python of the target's for FindPython to ask.
    add_library(${name} MODULE ${ARGN})
    target_include_directories(${name} SYSTEM PRIVATE "${ORTWHEEL_PYTHON_INCLUDE}")
    target_compile_definitions(${name} PRIVATE Py_LIMITED_API=0x030B0000)
    set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".abi3.so")
    if(WIN32)
      set_target_properties(${name} PROPERTIES SUFFIX ".pyd")
      _link_imports(${name})
    elseif(APPLE)
      target_link_options(${name} PRIVATE -undefined dynamic_lookup "-Wl,-install_name,@rpath/${name}.abi3.so")
    endif()
  else()
    Python_add_library(${name} MODULE USE_SABI 3.11 WITH_SOABI ${ARGN})
  endif()
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
endfunction()
